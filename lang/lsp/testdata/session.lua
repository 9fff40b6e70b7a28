-- Edits model.hbm as a user would, and fails on the first answer that is wrong.
local function await(what, done)
  assert(vim.wait(30000, done, 10), "waited in vain for " .. what .. ": " .. vim.inspect(vim.diagnostic.get()))
end

local function equal(got, want)
  assert(vim.deep_equal(got, want), vim.inspect(got) .. " should be " .. vim.inspect(want))
end

-- ask makes a request with the cursor on the first place where the text stands.
local function ask(method, text)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search("\\V" .. text, "c") > 0, text)
  local _, answer = next(vim.lsp.buf_request_sync(0, method, vim.lsp.util.make_position_params(0, "utf-16"), 30000))
  return assert(answer.result, method .. " has no answer at " .. text)
end

vim.cmd.edit("model.hbm")
await("the misspelling", function() return #vim.diagnostic.get(0) == 1 end)
local found = vim.diagnostic.get(0)[1]
equal(found.message, "unknown name nois\ndid you mean noise?")
equal(vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {}), { "nois" })

vim.api.nvim_buf_set_text(0, found.lnum, found.end_col, found.lnum, found.end_col, { "e" })
await("the mended model", function() return #vim.diagnostic.get(0) == 0 end)

equal(ask("textDocument/hover", "𝛉)").contents.value, "```hbm\nparam 𝛉: a list of 2\n# The unknown.\n```\n")
assert(vim.iter(ask("textDocument/completion", "noise)")):any(function(item) return item.label == "twice" end))

vim.lsp.buf.format({ timeout_ms = 30000 })
equal(vim.fn.getline(4), "  observe y ~ normal(𝛉 + twice(𝛉), noise)")

vim.lsp.util.show_document(ask("textDocument/definition", "twice("), "utf-16")
equal({ vim.fn.expand("%:t"), vim.fn.expand("<cword>") }, { "my ops.hbm", "twice" })

-- An unsaved edit of the imported file reaches the model.
await("the second buffer", function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
vim.api.nvim_buf_set_lines(0, 0, 1, true, {})
await("the lost constant", function() return #vim.diagnostic.get(vim.fn.bufnr("model.hbm")) == 1 end)
equal(vim.diagnostic.get(0), {})
print("all is well")
