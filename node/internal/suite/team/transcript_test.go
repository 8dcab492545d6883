package team_test

import (
	"path/filepath"
	"testing"

	"folkmoot/node/internal/nodetest"
)

// TestTranscripts plays each script against a new member. See nodetest.Player for their form.
func TestTranscripts(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/*/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no transcripts: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(filepath.Dir(file))+"/"+filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			newTeam(t).Play(file)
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
	*nodetest.Player
	t *testing.T
}

// newTeam starts a member, and adds each of the cast when it is first named.
func newTeam(t *testing.T) team {
	p := nodetest.Start(t).Player()
	p.Enrol = func(name string) string {
		return p.Do(p.Admin, "identity.add", object("name", name, "kind", cast[name].kind, "tier", cast[name].tier))["token"].(string)
	}
	return team{p, t}
}
