// Package demo plays a scripted team's work on a throwaway cluster.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"folkmoot/node/internal/op"
)

// Options choose how the demo runs.
type Options struct {
	Story   string // "contracts", or none for the review of a pull request
	Members int    // 1, or 3 to 5
	Keep    bool   // go on serving afterwards, until the context ends
}

type scene = func(context.Context)

// story is one of the demos.
type story struct {
	title  string
	parts  []part
	scenes []scene
	// ending, if set, comes after the audit trail.
	ending scene
	// explore and redisCommand show what it has left, to one who keeps it.
	explore, redisCommand string
}

var stories = map[string]func(*rig) story{"": reviewStory, "contracts": weekStory}

// Run plays the demo and writes what happens to out. It leaves nothing behind.
func Run(ctx context.Context, out io.Writer, opts Options) (err error) {
	if opts.Members != 1 && (opts.Members < 3 || opts.Members > 5) {
		return op.Invalid("the demo runs 1 member, or 3 to 5 so that a majority outlasts the leader, not %d", opts.Members)
	}
	if stories[opts.Story] == nil {
		return op.Invalid("there is no demo %.80q; run `folkmoot demo`, or `folkmoot demo contracts`", opts.Story)
	}
	dir, err := os.MkdirTemp("", "folkmoot-demo-")
	if err != nil {
		return err
	}
	r := &rig{out: &printer{w: out}, cluster: cluster{dir: dir}}
	defer func() { err = errors.Join(err, r.close(), os.RemoveAll(dir)) }()

	story := stories[opts.Story](r)
	if opts.Keep && opts.Story == "" {
		r.extras = map[string]string{}
	}
	r.out.paragraph("Folkmoot demo: %s.", story.title)
	r.out.paragraph("The agents and the human are scripted, and no model runs. The server is real: " +
		"each of them calls it under their own token, and every result below is read from its replies.")
	if err = r.start(ctx, opts.Members); err == nil {
		err = r.play(ctx, story)
	}
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("the demo was stopped early: %w", ctx.Err())
	case err != nil:
		return err
	case opts.Keep:
		return r.keep(ctx, story)
	}
	r.out.paragraph("The demo's data is removed as it exits. Add --keep to explore it, or start your own member with `folkmoot serve`.")
	return r.out.err
}

// keep says how to connect, and serves until ctx ends or that member fails.
func (r *rig) keep(ctx context.Context, s story) error {
	m, tokens := r.members[0], map[string]string{}
	if r.extras != nil {
		if err := r.furnish(ctx, presentScript); err != nil {
			return err
		}
	}
	maps.Copy(tokens, r.extras)
	for _, a := range r.everyone() {
		tokens[a.name] = a.token
	}
	for name, token := range tokens {
		if err := os.WriteFile(filepath.Join(r.dir, name+".token"), []byte(token+"\n"), 0o600); err != nil {
			return err
		}
	}
	person := r.admin.name
	if r.extras != nil {
		person = operator
	}
	var link struct{ Path string }
	if err := m.Call(ctx, tokens[person], "console.link", nil, &link); err != nil {
		return err
	}
	host, port, _ := net.SplitHostPort(m.RedisAddr())
	r.out.heading("Still serving")
	if r.extras != nil {
		r.out.paragraph("More scripted agents have added five weeks of made-up history, and left decisions that wait for you.")
	}
	r.out.paragraph("Open the console as %s, within two minutes (`folkmoot console` makes another link):", person)
	r.out.printf("  %s%s\n\n", m.URL(), link.Path)
	r.out.paragraph("Each identity's token is in a file under its name. In another terminal:")
	r.out.printf("  export FOLKMOOT_URL=%s\n", m.URL())
	r.out.printf("  export FOLKMOOT_TOKEN=$(cat %s)\n", shellWord(filepath.Join(r.dir, person+".token")))
	r.out.printf("  %s %s\n", shellWord(os.Args[0]), s.explore)
	r.out.printf("  REDISCLI_AUTH=$FOLKMOOT_TOKEN redis-cli -h %s -p %s %s '{}'\n\n", host, port, s.redisCommand)
	r.out.paragraph("Press Ctrl-C to stop and remove the data.")
	if r.out.err != nil {
		return r.out.err
	}
	select {
	case <-ctx.Done():
		return nil
	case err := <-m.Failed():
		return err
	}
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
