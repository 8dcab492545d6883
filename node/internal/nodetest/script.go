package nodetest

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Player runs scripts of native operations against a member. A step is a line "CALLER OPERATION INPUT",
// which must succeed unless the indented lines under it say otherwise:
//
//	= JSON         the result holds this, as Want has it; null stands for an absent field
//	! KIND WORDS   the call is refused with that kind and those words
//	> NAME FIELD   $NAME stands for that field of the result from here on
//
// Any other indented line continues the line before it. $ID is the id in the last result that
// had one, and $FENCE likewise. The other steps are:
//
//	# a comment
//	wait 90s        time passes
//	after 3 days    likewise
//	play NAME       runs setup/NAME.txt, in the script's folder
type Player struct {
	*Member
	// Tokens has each caller's token. It starts with admin's, and gains those that a script adds.
	Tokens map[string]string
	// Vars has what each $NAME stands for.
	Vars map[string]string
	// Enrol, if set, returns the token of a caller whom no step has added.
	Enrol func(name string) string
}

// Player returns a player that knows only admin.
func (m *Member) Player() *Player {
	return &Player{Member: m, Tokens: map[string]string{"admin": m.Admin}, Vars: map[string]string{}}
}

// Play runs the script in a file.
func (p *Player) Play(file string) {
	p.t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		p.t.Fatal(err)
	}
	for step := range strings.Lines(strings.NewReplacer("\r\n  ", "\t", "\n  ", "\t").Replace(string(text))) {
		step = os.Expand(strings.TrimSpace(step), p.lookUp)
		switch word, rest, _ := strings.Cut(step, " "); word {
		case "", "#":
		case "play":
			p.Play(filepath.Join(filepath.Dir(file), "setup", rest+".txt"))
		case "wait":
			d, err := time.ParseDuration(rest)
			if err != nil {
				p.t.Fatalf("%s: %v", step, err)
			}
			p.Clock.Advance(d)
		case "after":
			days, err := strconv.Atoi(strings.TrimSuffix(rest, " days"))
			if err != nil {
				p.t.Fatalf("%s: %v", step, err)
			}
			p.Clock.Advance(time.Duration(days) * 24 * time.Hour)
		default:
			p.Step(step)
		}
	}
}

// lookUp leaves a dollar sign as it is unless it starts a variable's name.
func (p *Player) lookUp(name string) string { return cmp.Or(p.Vars[name], "$"+name) }

// Step runs one call, whose further lines follow tabs. It returns the result, which is nil for a refusal.
func (p *Player) Step(step string) map[string]any {
	p.t.Helper()
	parts, mark := map[string]string{}, ""
	for line := range strings.SplitSeq(step, "\t") {
		if first, rest, _ := strings.Cut(line, " "); first == "=" || first == "!" || first == ">" {
			mark, line = first, rest
		}
		parts[mark] += line
	}
	caller, call, _ := strings.Cut(parts[""], " ")
	operation, input, _ := strings.Cut(call, " ")
	if kind, words, refused := strings.Cut(parts["!"], " "); refused {
		p.WantError(p.Token(caller), operation, input, kind, words)
		return nil
	}
	result := p.Want(p.Token(caller), operation, input, cmp.Or(parts["="], "{}"))
	if operation == "identity.add" {
		p.Tokens[result["name"].(string)] = result["token"].(string)
	}
	task, _ := result["task"].(map[string]any)
	p.remember("ID", result["id"])
	p.remember("ID", task["id"])
	p.remember("FENCE", result["fence"])
	if name, field, ok := strings.Cut(parts[">"], " "); ok {
		p.remember(name, result[field])
	}
	return result
}

func (p *Player) remember(name string, value any) {
	if text, ok := value.(string); ok {
		p.Vars[name] = text
	} else if value != nil {
		encoded, _ := json.Marshal(value) // it came from JSON
		p.Vars[name] = string(encoded)
	}
}

// Token returns a caller's token.
func (p *Player) Token(caller string) string {
	p.t.Helper()
	if p.Tokens[caller] == "" {
		if p.Enrol == nil {
			p.t.Fatalf("the script has not added the caller %s", caller)
		}
		p.Tokens[caller] = p.Enrol(caller)
	}
	return p.Tokens[caller]
}
