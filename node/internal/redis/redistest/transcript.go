package redistest

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var rewrite = flag.Bool("rewrite", false, "write the replies that come back into the transcripts")

const (
	arrow     = " => "
	resp3Line = "  resp3" + arrow
	// ownSuffix marks a transcript of what only Folkmoot does.
	ownSuffix = ".own.txt"
)

// Target is an empty server for a transcript to run against.
type Target struct {
	Addr    string
	Advance func(time.Duration)
	// Token returns the token of an agent of that tier. A real Redis has none.
	Token func(tier string) string
}

// Replay runs each transcript in the folders of dir on a new member, once in each protocol. Their lines are:
//
//	# a comment
//	GET k => "v"             an inline command, and its reply as Conn shows it
//	  resp3 => {}            the reply in RESP3, where it differs
//	GET => (error) ERR …     the start of a reply
//	@sorted KEYS * => []     a reply whose order is not defined
//	@advance 100ms           time passes
//	@as observer             sign in as an agent of that tier
//
// To add to one, write the commands alone and run the test with -rewrite: the test
// that calls ReplayReal if it is to hold Redis's own answers.
func Replay(t *testing.T, dir string) {
	for _, file := range transcripts(t, dir) {
		t.Run(nameOf(file), func(t *testing.T) { replay(t, file, StartMember) })
	}
}

// ReplayReal is Replay against redis-server, for the transcripts not named *.own.txt.
func ReplayReal(t *testing.T, dir string) {
	for _, file := range transcripts(t, dir) {
		if !strings.HasSuffix(file, ownSuffix) {
			t.Run(nameOf(file), func(t *testing.T) { replay(t, file, StartRedis) })
		}
	}
}

// nameOf is a transcript's folder and file, so that -run TestTranscripts/lists picks one family.
func nameOf(file string) string { return filepath.Base(filepath.Dir(file)) + "/" + filepath.Base(file) }

func transcripts(t *testing.T, dir string) []string {
	files, err := filepath.Glob(filepath.Join(dir, "*", "*.txt"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no transcripts in %s: %v", dir, err)
	}
	return files
}

func replay(t *testing.T, file string, start func(testing.TB) Target) {
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(string(content), "\r\n", "\n")), "\n")
	in2, in3 := play(t, start(t), lines, false), play(t, start(t), lines, true)

	var rewritten strings.Builder
	for i, line := range lines {
		command, want2, _ := strings.Cut(line, arrow)
		if in2[i] == "" {
			if !strings.HasPrefix(line, resp3Line) {
				rewritten.WriteString(line + "\n")
			}
			continue
		}
		want3 := want2
		if i+1 < len(lines) && strings.HasPrefix(lines[i+1], resp3Line) {
			want3 = lines[i+1][len(resp3Line):]
		}
		in2[i], in3[i] = abridge(in2[i], want2), abridge(in3[i], want3)
		rewritten.WriteString(command + arrow + in2[i] + "\n")
		if in3[i] != in2[i] {
			rewritten.WriteString(resp3Line + in3[i] + "\n")
		}
		switch {
		case *rewrite:
		case in2[i] != want2:
			t.Errorf("%s:%d: %s\n got %s\nwant %s", file, i+1, command, in2[i], want2)
		case in3[i] != want3:
			t.Errorf("%s:%d: %s, in RESP3\n got %s\nwant %s", file, i+1, command, in3[i], want3)
		}
	}
	if *rewrite {
		if err := os.WriteFile(file, []byte(rewritten.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// play returns the reply to each line that is a command.
func play(t *testing.T, target Target, lines []string, resp3 bool) []string {
	c := Dial(t, target.Addr)
	defer c.Close()
	if c.resp3 = resp3; resp3 {
		c.Check("HELLO 3", `{"server": "redis"…`)
	}
	replies := make([]string, len(lines))
	for i, line := range lines {
		command, _, _ := strings.Cut(line, arrow)
		switch directive, rest, _ := strings.Cut(command, " "); {
		case line == "" || line[0] == '#' || strings.HasPrefix(line, resp3Line):
		case directive == "@advance":
			d, err := time.ParseDuration(rest)
			if err != nil {
				t.Fatalf("line %d: %v", i+1, err)
			}
			target.Advance(d)
		case directive == "@as":
			c.Check("AUTH "+target.Token(rest), "OK")
		default:
			command, c.sorted = strings.CutPrefix(command, "@sorted ")
			replies[i] = c.Do(command)
		}
	}
	return replies
}
