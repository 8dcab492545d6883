package agent

import (
	"regexp"
	"strings"

	"folkmoot/node/internal/core/access"
	"folkmoot/node/internal/core/identity"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/talk"
	"folkmoot/node/internal/team/session"
	"folkmoot/tiers"
)

// environment is the variables that a session's agents run with.
type environment struct {
	SessionID string            `json:"session_id"`
	Variables map[string]string `json:"variables"`
	SetBy     string            `json:"set_by"`
	op.About
}

func losesVariable(was, now environment) bool {
	for name, value := range was.Variables {
		if kept, found := now.Variables[name]; !found || kept != value {
			return true
		}
	}
	return len(was.Subjects) > len(now.Subjects)
}

// variables returns those for a turn. A command can print them, so the agent's own
// rights decide whether it gets them, and its conversation takes their subjects.
func (a *agent) variables(tx *op.Tx) map[string]string {
	if !environments.Has(tx, a.SessionID) {
		return nil
	}
	who, _ := identity.Lookup(tx, a.Identity)
	asAgent := tx.AsServer()
	asAgent.Caller = op.Caller{Subject: tiers.Subject{Name: a.Identity, Tier: who.Tier}, Roles: who.Roles, Door: op.DoorRunner}
	env, readable := environments.Visit(asAgent, a.SessionID)
	err := access.Refusal(asAgent)
	if readable {
		err = a.addLabels(tx, env.About)
	}
	if err != nil {
		a.say(tx, talk.Message{Role: talk.Note, Content: "the turn runs without the session's variables: " + err.Error()})
		return nil
	}
	return env.Variables
}

var envOp = op.Read(op.Spec{
	Name: "session.env",
	Help: "Show the variables that a session's agents run with.",
	Tier: tiers.Observer, Resource: "session:session",
}, func(tx *op.Tx, in session.Ref) (environment, error) {
	s, err := session.Enter(tx, in.Session)
	env, ok := environments.Get(tx, s.ID)
	if !ok {
		env = environment{SessionID: s.ID, Variables: map[string]string{}}
	}
	return env, err
})

var setEnvOp = op.Write(op.Spec{
	Name: "session.setenv",
	Help: "Set variables for a session's agents, as its creator or a steward. All who may enter it can read them, so they are no place for a secret.",
	Tier: tiers.Contributor, Resource: "session:session",
}, setEnv)

type setEnvInput struct {
	session.Ref
	Variables []string `json:"variables,omitempty" items:"256" help:"each NAME=VALUE, or NAME alone to remove it"`
	Replace   bool     `json:"replace,omitempty" help:"remove all the others"`
	op.About
}

const (
	maxVariables = 256
	maxEnvBytes  = 64 << 10
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w{0,127}$`)

func setEnv(tx *op.Tx, in setEnvInput) (environment, error) {
	s, err := session.Manage(tx, in.Session)
	if err == nil {
		_, err = session.Enter(tx, s.ID)
	}
	if err != nil {
		return environment{}, err
	}
	env, ok := environments.Get(tx, s.ID)
	if !ok || in.Replace {
		env = environment{SessionID: s.ID, Variables: map[string]string{}}
	}
	env.SetBy, env.About = tx.Caller.Name, env.And(in.About).And(s.About)
	for _, variable := range in.Variables {
		name, value, given := strings.Cut(variable, "=")
		if !variableName.MatchString(name) || strings.ContainsAny(value, "\x00\r\n") {
			return env, op.Invalid("%.80q is not a variable; "+
				"write NAME=VALUE on one line, with letters, digits and '_' in the name", variable)
		}
		if delete(env.Variables, name); given {
			env.Variables[name] = value
		}
	}
	size := 0
	for name, value := range env.Variables {
		size += len(name) + len(value)
	}
	if len(env.Variables) > maxVariables || size > maxEnvBytes {
		return env, op.TooLarge("a session has at most %d variables, of %d KiB together; "+
			"keep larger values with session.share", maxVariables, maxEnvBytes>>10)
	}
	environments.Put(tx, s.ID, env)
	return env, nil
}
