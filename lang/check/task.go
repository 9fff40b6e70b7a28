package check

import (
	"slices"
	"strconv"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// impliedTask runs when a model has no run statement.
const impliedTask = "posterior"

var simulateSignature = &ir.Function{Name: "simulate", Params: []ir.Param{
	{Name: "units", Optional: true},
	{Name: "rows", Optional: true},
	{Name: "design", Type: ir.TextType, Optional: true},
}}

func (ev *evaluator) data(s *scope, stmt *syntax.Data) *ir.Data {
	data := &ir.Data{Place: stmt.Location(), Simulate: stmt.Simulate != nil}
	if !data.Simulate {
		data.Path = ev.dataPath(s, stmt.Path, stmt.Path.Value)
		return data
	}
	task := stmt.Simulate
	before := ev.failures
	args, ok := ev.bind(simulateSignature, callSite{task.Span, s}, ev.arguments(s, task.Args))
	if ok {
		data.Units, data.Rows = ev.optionalCount(args, "units"), ev.optionalCount(args, "rows")
		for _, design := range args.byName["design"] {
			data.Path = ev.dataPath(s, design.at, string(design.value.(ir.Text)))
		}
	}
	for _, setting := range ev.settings(s, task.At, 1) {
		switch {
		case setting.Target != ir.SetsUnits:
			data.At = append(data.At, setting)
		case data.Units > 0:
			ev.fail(task.Name, "", "simulate: units is given twice")
		default:
			data.Units = int(setting.Values[0].Fold()[0])
		}
	}
	switch {
	case !ok || ev.failures > before || ev.incomplete:
	case data.Units == 0 && data.Path == "":
		ev.fail(task.Name, `write simulate(units = 100) or simulate(design = "file.csv")`, "simulate needs to know the units")
	case data.Path != "" && data.Units+data.Rows > 0:
		ev.fail(task.Name, "keep one or the other", "a design already gives the units and their rows")
	case data.Rows > 0 && ev.model.GroupBy == "":
		ev.fail(args.byName["rows"][0].at, "write `unit by column`", "a plain unit has one row, so rows cannot be set")
	}
	return data
}

func (ev *evaluator) dataPath(s *scope, at syntax.Node, path string) string {
	if path == "" {
		ev.fail(at, "", "the path is empty")
	}
	return s.resolve(path)
}

// optionalCount returns an argument of simulate, or 0 if it was left out.
func (ev *evaluator) optionalCount(args boundArguments, name string) int {
	for _, arg := range args.byName[name] {
		count, _ := ev.scalar(arg.at, name, ev.numeric(arg.at, arg.value), counts(1, maxUnits))
		return int(count)
	}
	return 0
}

func (ev *evaluator) run(s *scope, task *syntax.Task) *ir.Run {
	run := &ir.Run{Place: task.Location(), Task: task.Name.Name, Numbers: map[string]float64{}, Choices: map[string][]string{}}
	var names []string
	for _, t := range ev.Tasks {
		names = append(names, t.Name)
	}
	if i := slices.Index(names, run.Task); i < 0 {
		ev.fail(task.Name, suggest(run.Task, names), "unknown task %s", run.Task)
	} else {
		ev.options(s, task, ev.Tasks[i], run)
	}
	run.At = ev.settings(s, task.At, maxSweep)
	return run
}

// options binds a task's arguments as if it were a function.
func (ev *evaluator) options(s *scope, task *syntax.Task, known *ir.Task, run *ir.Run) {
	signature := &ir.Function{Name: known.Name}
	var choices []string
	for _, o := range known.Options {
		signature.Params = append(signature.Params, ir.Param{Name: o.Name, Type: ir.AnyType, Optional: true})
		choices = append(choices, o.Choices...)
	}
	ev.info.use(task.Name.Span, &binding{name: known.Name, keyword: "task", doc: known.Doc, value: &builtin{signature}})
	for _, arg := range task.Args {
		if word, ok := arg.Value.(*syntax.Ident); ok && slices.Contains(choices, word.Name) && s.find(word.Name, anything) == nil {
			ev.fail(word, "write "+strconv.Quote(word.Name), "a choice is written in quotes")
			return
		}
	}
	args, _ := ev.bind(signature, callSite{task.Span, s}, ev.arguments(s, task.Args))
	for _, o := range known.Options {
		for _, arg := range args.byName[o.Name] {
			if len(o.Choices) > 0 {
				run.Choices[o.Name] = ev.choices(o, arg)
			} else {
				run.Numbers[o.Name], _ = ev.scalar(arg.at, o.Name, ev.numeric(arg.at, arg.value), interval{o.Least, o.Most, o.Whole})
			}
		}
	}
}

func (ev *evaluator) choices(o ir.Option, arg argument) (chosen []string) {
	switch v := arg.value.(type) {
	case nil:
	case ir.Text:
		chosen = []string{string(v)}
	case texts:
		chosen = v
	default:
		ev.fail(arg.at, suggest("", o.Choices), "%s must be text, not %s", o.Name, v.Describe())
	}
	if len(chosen) > 1 && !o.Several {
		ev.fail(arg.at, "write one run statement for each", "%s takes one choice, not a list", o.Name)
	}
	for i, choice := range chosen {
		if !slices.Contains(o.Choices, choice) {
			ev.fail(arg.at, suggest(choice, o.Choices), "unknown %s %.40q", o.Name, choice)
		} else if slices.Contains(chosen[:i], choice) {
			ev.fail(arg.at, "", "%s %q is given twice", o.Name, choice)
		}
	}
	return chosen
}
