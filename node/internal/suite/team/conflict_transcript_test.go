package team_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"folkmoot/node/internal/nodetest"
)

// TestTranscripts plays each file of testdata against a fresh member. A step is a line
// "CALLER OPERATION INPUT", which must succeed unless the indented lines under it say otherwise:
//
//	= JSON         the result holds this, as nodetest.Want has it; null stands for an absent field
//	! KIND WORDS   it is refused so
//	> NAME FIELD   $NAME stands for that field of the result from here on
//
// "wait DURATION" lets time pass, and "play FILE" plays a file of testdata/conflict/setup.
func TestTranscripts(t *testing.T) {
	files, err := filepath.Glob("testdata/conflict/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no transcripts: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			newTeam(t).play(file)
		})
	}
}

// cast is the callers that a transcript can name, besides admin, the human steward.
var cast = map[string]struct{ kind, tier string }{
	"sec": {"agent", "contributor"}, "perf": {"agent", "contributor"}, "qa": {"agent", "contributor"},
	"lead": {"agent", "validator"}, "judge": {"agent", "validator"}, "boss": {"agent", "steward"},
	"viewer": {"agent", "observer"}, "person": {"human", "validator"},
}

type team struct {
	*nodetest.Member
	t            *testing.T
	tokens, vars map[string]string
}

func newTeam(t *testing.T) *team {
	m := nodetest.Start(t)
	return &team{m, t, map[string]string{"admin": m.Admin}, map[string]string{}}
}

func (m *team) token(name string) string {
	if m.tokens[name] == "" {
		input := fmt.Sprintf(`{"name":%q,"kind":%q,"tier":%q}`, name, cast[name].kind, cast[name].tier)
		m.tokens[name] = m.Do(m.Admin, "identity.add", input)["token"].(string)
	}
	return m.tokens[name]
}

func (m *team) play(file string) {
	text, err := os.ReadFile(file)
	if err != nil {
		m.t.Fatal(err)
	}
	for step := range strings.Lines(strings.ReplaceAll(string(text), "\n  ", "\t")) {
		step = os.Expand(strings.TrimSpace(step), func(name string) string { return m.vars[name] })
		switch word, rest, _ := strings.Cut(step, " "); word {
		case "", "#":
		case "play":
			m.play("testdata/conflict/setup/" + rest + ".txt")
		case "wait":
			d, err := time.ParseDuration(rest)
			if err != nil {
				m.t.Fatal(err)
			}
			m.Clock.Advance(d)
		default:
			m.call(m.token(word), strings.Split(rest, "\t"))
		}
	}
}

func (m *team) call(token string, lines []string) {
	operation, input, _ := strings.Cut(lines[0], " ")
	said, mark := map[string]string{}, ""
	for _, line := range lines[1:] {
		if !strings.HasPrefix(line, " ") { // a line that is indented further carries on the one before
			mark, line, _ = strings.Cut(line, " ")
		}
		said[mark] += line
	}
	if kind, words, refused := strings.Cut(said["!"], " "); refused {
		m.WantError(token, operation, input, kind, words)
		return
	}
	result := m.Want(token, operation, input, cmp.Or(said["="], "{}"))
	if name, field, ok := strings.Cut(said[">"], " "); ok {
		m.vars[name] = fmt.Sprint(result[field])
	}
}
