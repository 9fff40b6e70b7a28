const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

exports.activate = (context) => {
  const command = workspace.getConfiguration("hbm").get("command");
  const client = new LanguageClient("hbm", { command, args: ["lsp"] }, { documentSelector: [{ language: "hbm" }] });
  context.subscriptions.push(client);
  return client.start();
};
