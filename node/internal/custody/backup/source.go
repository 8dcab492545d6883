package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"folkmoot/node/internal/core/cluster"
	"folkmoot/node/internal/custody/backup/archive"
	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/replicate"
	"folkmoot/ttlstore"
)

// maxDownloads bounds the states that slow clients can pin, whose pages the store cannot reuse meanwhile.
const maxDownloads = 2

// Path is a member's path, and a view of its own state.
type Path interface {
	op.Path
	Look(func(*op.Tx)) error
}

// Source takes backups from one member's store.
type Source struct {
	path      Path
	store     *ttlstore.Store
	fatal     func(error)
	downloads chan struct{}
}

// NewSource makes a member's source. fatal is told if the store turns out to be damaged.
func NewSource(path Path, store *ttlstore.Store, fatal func(error)) *Source {
	return &Source{path, store, fatal, make(chan struct{}, maxDownloads)}
}

func (s *Source) raft() *replicate.Node { return cluster.Raft(s.path.Member()) }

func (s *Source) cluster() string { return cluster.ID(s.path.Member()) }

// Download writes a backup for a caller, sealed under the key in input. It writes nothing if it is refused.
func (s *Source) Download(ctx context.Context, who op.Principal, input []byte, w io.Writer) error {
	var key archive.Key
	if op.DecodeStrictly(input, &key) != nil || key.Check() != nil {
		return op.Invalid("send the backup's salt, iterations and key as JSON, or let `folkmoot backup FILE` do it")
	}
	m, err := s.begin(ctx, who, takeOp)
	if err != nil {
		return err
	}
	select {
	case s.downloads <- struct{}{}:
		defer func() { <-s.downloads }()
	default:
		return op.Unavailable("this member is already sending %d backups; wait for one to end, or use another member", maxDownloads)
	}
	return s.write(w, key, m)
}

// catchUpRow is a read of nothing. After it, this member has applied every acknowledged write.
var catchUpRow = &op.Row{
	Spec: op.Spec{Name: "backup.catchup", Internal: true, Here: true},
	Run:  func(*op.Tx) (reply.Reply, error) { return reply.OK, nil },
}

func (s *Source) begin(ctx context.Context, who op.Principal, row *op.Row) (m archive.Manifest, err error) {
	member := s.path.Member()
	begun, err := op.DoOne(ctx, s.path, who, op.NewCall(row, onMember{member.Name}))
	if err != nil {
		return m, err
	}
	if _, err := op.DoOne(ctx, s.path, op.Server, op.Call{Row: catchUpRow}); err != nil {
		return m, err
	}
	err = json.Unmarshal(begun, &m)
	m.Cluster, m.Version = s.cluster(), member.Version
	return m, err
}

func (s *Source) write(w io.Writer, key archive.Key, m archive.Manifest) error {
	snapshot, err := s.store.Snapshot()
	if err != nil {
		return err
	}
	defer snapshot.Close()
	if m.Bytes, err = snapshot.Size(); err == nil {
		err = archive.Write(w, key, m, snapshot)
	}
	if errors.Is(err, ttlstore.ErrDamaged) {
		s.fatal(fmt.Errorf("%w; in a cluster, remove this member and join again with an empty data directory, or else restore a backup", err))
	}
	return err
}
