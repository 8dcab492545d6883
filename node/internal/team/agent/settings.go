package agent

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
	"unicode"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/menu"
	"folkmoot/node/internal/op/talk"
	"folkmoot/tiers"
)

var defaultSettings = talk.Settings{MaxSteps: 50, Timeout: (30 * time.Minute).String()}

type settingsChange struct {
	Backend  *op.Name `json:"backend,omitempty" help:"one that an operator named (default the first)"`
	Model    *string  `json:"model,omitempty" max:"256" help:"the model to ask the backend for"`
	Cwd      *string  `json:"cwd,omitempty" max:"4096" help:"where its file tools start, inside a runner's workspace"`
	Profile  *string  `json:"profile,omitempty" max:"1024" help:"its system prompt: the document agents/PROFILE.md, or a document's path"`
	MaxSteps int      `json:"max_steps,omitempty" range:"1,1000" help:"the most calls to the model in one turn (default 50)"`
	Timeout  op.TTL   `json:"timeout,omitempty" help:"the longest that one turn may run (default 30m)"`
	Tools    []string `json:"tools,omitempty" items:"256" help:"the only tools to offer its model, or none; empty for the default"`
}

func (a *agent) configure(tx *op.Tx, c settingsChange) error {
	if err := a.checkLimits(tx, c); err != nil {
		return err
	}
	if c.Backend != nil {
		a.Backend = string(*c.Backend)
	}
	for setting, to := range map[*string]*string{&a.Model: c.Model, &a.Cwd: c.Cwd, &a.Profile: c.Profile} {
		if to != nil {
			*setting = strings.TrimSpace(*to)
		}
	}
	if c.MaxSteps > 0 {
		a.MaxSteps = c.MaxSteps
	}
	if c.Timeout > 0 {
		a.Timeout = time.Duration(c.Timeout).String()
	}
	if c.Tools != nil {
		var err error
		if a.Tools, err = toolNames(tx, c.Tools); err != nil {
			return err
		}
	}
	switch {
	case strings.ContainsFunc(a.Model+a.Cwd+a.Profile, unicode.IsControl):
		return op.Invalid("model, cwd and profile are each one line, with no tab or other control character")
	case time.Duration(c.Timeout) > talk.MaxTimeout:
		return op.Invalid("timeout is at most 24h; split the work into several prompts")
	case c.Profile != nil && a.Profile != "":
		return checkProfile(tx, a.Profile)
	}
	return nil
}

// toolNames checks a choice of tools, in which an operation may stand for its tool, and returns their names in order.
func toolNames(tx *op.Tx, chosen []string) (names []string, _ error) {
	known := slices.Clone(talk.RunnerTools)
	for _, row := range tx.Member().Catalog.Rows {
		if row.Native != nil {
			known = append(known, menu.ToolName(row.Name))
		}
	}
	for _, given := range chosen {
		name := menu.ToolName(strings.ToLower(strings.TrimSpace(given)))
		if !slices.Contains(known, name) && (name != talk.NoTools || len(chosen) > 1) {
			return nil, op.Invalid("there is no tool %.80q; name operations, such as memory.recall, or any of %s; or give %s alone",
				given, strings.Join(talk.RunnerTools, ", "), talk.NoTools)
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// checkLimits keeps an agent from escaping its limits, by itself or through a child.
func (a agent) checkLimits(tx *op.Tx, c settingsChange) error {
	steps, timeout := cmp.Or(c.MaxSteps, a.MaxSteps), cmp.Or(time.Duration(c.Timeout), a.timeout())
	id, isAgent := byIdentity.Lookup(tx, tx.Caller.Name)
	if !isAgent || steps == a.MaxSteps && timeout == a.timeout() {
		return nil
	}
	switch own, _ := agents.GetUnchecked(tx, id); {
	case id == a.ID:
		return op.Denied("an agent does not change its own limits; ask %s", own.CreatedBy)
	case steps > max(own.MaxSteps, a.MaxSteps) || timeout > max(own.timeout(), a.timeout()):
		return op.Denied("an agent gives another no more than its own limits (max_steps %d, timeout %s); ask %s",
			own.MaxSteps, own.Timeout, own.CreatedBy)
	}
	return nil
}

func (a agent) timeout() time.Duration {
	d, _ := time.ParseDuration(a.Timeout) // configure wrote it
	return d
}

func profilePath(profile string) string {
	if profile == "" || strings.Contains(profile, "/") || strings.HasSuffix(profile, ".md") {
		return profile
	}
	return "agents/" + profile + ".md"
}

// checkProfile finds a mistake early. Each turn reads the profile afresh, with the agent's own rights.
func checkProfile(tx *op.Tx, profile string) error {
	input, _ := json.Marshal(map[string]string{"path": profilePath(profile)})
	call, err := tx.Member().Catalog.NativeCall("doc.read", input)
	if err == nil {
		_, err = tx.Invoke(&call)
	}
	if failure := op.AsError(err); failure != nil && failure.Kind == op.KindNotFound {
		return op.NotFound("there is no profile %q; write its system prompt to the document %s", profile, profilePath(profile))
	}
	return err
}

var setOp = op.Write(op.Spec{
	Name: "agent.set",
	Help: "Change an agent's settings, which hold from its next turn, or its plan.",
	Tier: tiers.Contributor, Resource: "session:session",
}, set)

type setInput struct {
	Ref
	settingsChange
	Plan      *string `json:"plan,omitempty" help:"a Markdown checklist, which the model is shown"`
	AddToPlan string  `json:"add_to_plan,omitempty" help:"lines for the end of the plan"`
	op.About
}

func set(tx *op.Tx, in setInput) (talk.Agent, error) {
	a, err := in.control(tx)
	if err != nil {
		return talk.Agent{}, err
	}
	if err := a.configure(tx, in.settingsChange); err != nil {
		return talk.Agent{}, err
	}
	if in.AddToPlan != "" {
		if in.Plan == nil {
			p, _ := plans.Get(tx, a.ID)
			in.Plan = &p.Text
		}
		if *in.Plan != "" && !strings.HasSuffix(*in.Plan, "\n") {
			*in.Plan += "\n"
		}
		if *in.Plan += in.AddToPlan; len(*in.Plan) > op.MaxTextBytes {
			return talk.Agent{}, op.TooLarge("a plan has at most %d KiB; remove what is done", op.MaxTextBytes>>10)
		}
	}
	if in.Plan != nil {
		if err := a.addLabels(tx, in.About, op.AuthorLabel(tx.Caller.Name)); err != nil {
			return talk.Agent{}, err
		}
		plans.Put(tx, a.ID, a.chunk(*in.Plan))
	}
	a.save(tx)
	return a.shown(tx), nil
}

type plan struct {
	Plan string `json:"plan"`
	op.About
}

var planOp = op.Read(op.Spec{
	Name: "agent.plan",
	Help: "Show an agent's plan.",
	Tier: tiers.Observer, Resource: "session:session",
}, func(tx *op.Tx, in Ref) (plan, error) {
	a, err := in.findToRead(tx)
	p, _ := plans.Get(tx, a.ID)
	return plan{p.Text, a.About}, err
})
