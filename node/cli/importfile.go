package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"time"

	"folkmoot/node/cli/internal/render"
	"folkmoot/node/internal/custody/export"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

// importPatience is how long one step is repeated, through a failover or an erasure.
const importPatience = 30 * time.Second

func (p *program) importFile(path string, options export.Options) error {
	info, err := os.Stat(path)
	switch {
	case path == "-" || err == nil && !info.Mode().IsRegular():
		return usagef("import checks a file to its end before it stores anything, so it needs an ordinary file; save the export in one")
	case errors.Is(err, fs.ErrNotExist): // the text may be a URL with a password
		return usagef("there is no such file; name one that `folkmoot export` wrote, or a live Redis by a redis:// or rediss:// URL")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	node, err := p.globals.target()
	if err != nil {
		return err
	}
	ctx, stop := untilSignal()
	defer stop()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()

	var shown *progress
	clearBar := func() {
		if shown != nil {
			shown.end()
		}
	}
	open := func(pass string) (io.Reader, error) {
		clearBar()
		shown = newProgress(pass, info.Size())
		return io.TeeReader(io.NewSectionReader(file, 0, info.Size()), shown), nil
	}
	u := &uploader{node: node}
	result, err := export.Import(open, func(body []byte) ([]byte, error) { return u.post(ctx, body) }, options)
	if clearBar(); err != nil && ctx.Err() != nil {
		return errors.New("stopped by a signal; run the same command to go on from where it was")
	} else if err != nil {
		return err
	}
	for _, notice := range result.Notices {
		fmt.Fprintln(os.Stderr, render.Safe(notice))
	}
	result.Notices = nil
	return p.globals.print(op.Encode(result), layout{})
}

// uploader keeps one connection to a member, and finds another when that fails.
type uploader struct {
	node      *target
	member    *target
	transport *http.Transport
}

func (u *uploader) post(ctx context.Context, body []byte) ([]byte, error) {
	sent := false
	for giveUp := time.Now().Add(importPatience); ; {
		err := u.connect(ctx)
		if err != nil && !sent {
			return nil, err
		}
		var result []byte
		if sent = true; err == nil {
			result, err = u.try(ctx, body)
		}
		failure, _ := errors.AsType[*op.Error](err)
		if failure == nil || failure.Kind != op.KindUnavailable && failure.Kind != op.KindUnknown {
			return result, err
		}
		if u.member = nil; time.Now().After(giveUp) || ctx.Err() != nil {
			return nil, op.Unknown("%s", failure.Message) // an earlier try may have been applied
		}
		retry.Sleep(ctx, 200*time.Millisecond)
	}
}

func (u *uploader) connect(ctx context.Context) error {
	if u.member != nil {
		return nil
	}
	if _, err := u.node.callUntil(ctx, "whoami", nil); err != nil {
		return err
	}
	there := *u.node
	there.url = u.node.answering()
	secure, err := there.tlsConfig()
	if err != nil {
		return err
	}
	if u.transport != nil {
		u.transport.CloseIdleConnections()
	}
	u.member, u.transport = &there, &http.Transport{TLSClientConfig: secure, DisableCompression: true}
	return nil
}

func (u *uploader) try(ctx context.Context, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, stalledAfter)
	defer cancel()
	answer, err := u.member.post(ctx, u.transport, "import", body)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	result, err := io.ReadAll(answer)
	if err != nil {
		return nil, op.Unavailable("the connection to %s failed (%v)", u.member.url, err)
	}
	return result, nil
}
