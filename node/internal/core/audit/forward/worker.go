package forward

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"folkmoot/node/internal/core/audit"
	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/retry"
)

const (
	// connectionLife is how long one connection carries records. A busy cluster stores its position as often.
	connectionLife = 5 * time.Second
	lookEvery      = 500 * time.Millisecond
	longestPause   = 5 * time.Second
	batchBytes     = 256 << 10
)

// Engine is the path, and two ways to read as the server: what the member has, and that once it is known to be current.
type Engine interface {
	op.Path
	Look(look func(*op.Tx)) error
	Pinned(ctx context.Context, look func(*op.Tx)) error
}

// Worker is a member's part in forwarding.
type Worker struct {
	Engine   Engine
	Receiver *Receiver // nil if the member has none
	Elapsed  func() time.Duration
	Log      *slog.Logger
}

// errNotSender ends a session whose work has passed to another member.
var errNotSender = errors.New("another member sends now")

// Run works until ctx ends. A member with no receiver only withdraws any offer that it had made.
func (w Worker) Run(ctx context.Context) {
	w.persist(ctx, w.offer)
	for w.Receiver != nil && retry.Tick(ctx, lookEvery) {
		w.persist(ctx, w.step)
	}
}

// persist repeats try until it succeeds, and says why it fails meanwhile.
func (w Worker) persist(ctx context.Context, try func(context.Context) error) {
	trouble := troubles.Of(w.Engine.Member())
	for failures := 1; ctx.Err() == nil; failures++ {
		switch err := try(ctx); {
		case err == nil || errors.Is(err, errNotSender):
			trouble.Store(nil)
			return
		case w.Receiver == nil || ctx.Err() != nil:
		case op.KindOf(err) == op.KindUnavailable: // a cluster with no leader has warnings of its own
		case trouble.Swap(new(err.Error())) == nil:
			w.Log.Warn("the audit trail is not reaching its receiver, and is kept until it does", "receiver", w.Receiver.url(), "error", err)
		}
		retry.Sleep(ctx, retry.Backoff(failures, lookEvery, longestPause))
	}
}

func (w Worker) offer(ctx context.Context) error {
	own, stored := offer{w.Engine.Member().Name, w.Receiver.url()}, ""
	err := w.Engine.Pinned(ctx, func(tx *op.Tx) { stored, _ = offers.Peek(tx, own.Member) })
	if err == nil && stored != own.URL {
		_, err = op.DoOne(ctx, w.Engine, op.Server, op.NewCall(offerOp, own))
	}
	return err
}

// step runs a session if this member is the sender, and records wait.
func (w Worker) step(ctx context.Context) error {
	var s Status
	if err := w.Engine.Look(func(tx *op.Tx) { s = StatusOf(tx) }); err != nil || s.Sender != w.Engine.Member().Name || s.Waiting == 0 {
		return err
	}
	ctx, closeConnections := context.WithCancel(ctx)
	defer closeConnections()
	return w.session(ctx, s.Confirmed)
}

// session sends the records after a seq, until all are confirmed.
//
// A write that succeeds has only reached this machine's kernel. A receiver that answers our close has read all that came
// before it, unless it was closing anyway, because it is stopping; and one that has read a record may die before it stores it.
// So the next connection is opened first, as a witness. Once that too has been closed in good order, a connectionLife later,
// the receiver that read the records has outlived them by so long, and they are confirmed. The witness carries the next records.
func (w Worker) session(ctx context.Context, confirmed uint64) error {
	conn, err := w.Receiver.dial(ctx)
	if err != nil {
		return err
	}
	for read := confirmed; ; {
		sent, err := w.stream(ctx, conn, read)
		if err != nil {
			return err
		}
		var witness *connection
		if sent > read {
			if witness, err = w.Receiver.dial(ctx); err != nil {
				return err
			}
		}
		if err := conn.finish(); err != nil {
			return err
		}
		if read > confirmed {
			if err := w.confirm(ctx, read); err != nil {
				return err
			}
		}
		if witness == nil {
			return nil
		}
		conn, confirmed, read = witness, read, sent
	}
}

func (w Worker) confirm(ctx context.Context, seq uint64) error {
	if _, err := op.DoOne(ctx, w.Engine, op.Server, op.NewCall(confirmOp, seq)); err != nil {
		return fmt.Errorf("the position cannot be stored: %w", err)
	}
	if troubles.Of(w.Engine.Member()).Swap(nil) != nil {
		w.Log.Info("the audit trail reaches its receiver again")
	}
	return nil
}

// stream writes the records after a seq as they come, for a connectionLife, and returns the seq of the last.
func (w Worker) stream(ctx context.Context, conn *connection, after uint64) (sent uint64, _ error) {
	for until := w.Elapsed() + connectionLife; ; {
		frames, last, err := w.batch(ctx, after)
		if err == nil {
			err = conn.check()
		}
		if err == nil && last > after {
			err = conn.write(frames)
		}
		if after = last; err != nil || w.Elapsed() >= until {
			return last, err
		}
		if len(frames) < batchBytes && !retry.Sleep(ctx, lookEvery) {
			return last, ctx.Err()
		}
	}
}

// batch returns the next records as frames. The read is confirmed, so that a member which is cut off sends no name that was erased meanwhile.
func (w Worker) batch(ctx context.Context, after uint64) (frames []byte, last uint64, _ error) {
	m, sender := w.Engine.Member(), ""
	from, last := origin{m.Name, cluster.ID(m)}, after
	err := w.Engine.Pinned(ctx, func(tx *op.Tx) {
		sender = StatusOf(tx).Sender
		for e := range audit.Entries(tx, after) {
			if frames, last = from.appendFrames(frames, e), e.Seq; len(frames) >= batchBytes {
				break
			}
		}
	})
	if err == nil && sender != m.Name {
		err = errNotSender
	}
	return frames, last, err
}
