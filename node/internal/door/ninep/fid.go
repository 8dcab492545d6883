package ninep

import (
	"context"
	"slices"

	"9fans.net/go/plan9"

	"folkmoot/node/internal/door/files"
	"folkmoot/node/internal/op"
)

const (
	maxFids   = 16_384 // of one connection
	maxDepth  = 256
	nodeBytes = 512
	// blockedReadBytes keeps a read that waits from holding a whole message's worth of memory.
	blockedReadBytes = 4 << 10
	openAppend       = 0x80 // as Linux sends it
)

// fid is a client's place in the tree. It is replaced, never changed, since a blocked read may be using it.
type fid struct {
	user    string
	trail   []*files.Node // from the root
	file    *files.Handle // once it is open
	listing *listing      // once it is open, if it is a directory
}

func (f *fid) node() *files.Node { return f.trail[len(f.trail)-1] }

// bytes is about what the fid keeps in memory, apart from an open file's content.
func (f *fid) bytes() int {
	if f == nil {
		return 0
	}
	return len(f.trail) * nodeBytes
}

var (
	errOpen    = op.Invalid("the fid is open already")
	errNotOpen = op.Invalid("the fid is not open for that")
)

func (c *conn) add(number uint32, f *fid) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.fids[number] != nil || number == plan9.NOFID:
		return op.Invalid("the fid %d is in use", number)
	case len(c.fids) >= maxFids:
		return op.TooLarge("this connection has %d fids, which is the limit; clunk some", maxFids)
	}
	c.fids[number] = f
	c.account.Add(f.bytes())
	return nil
}

// replace removes the fid if f is nil.
func (c *conn) replace(number uint32, f *fid) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.account.Add(f.bytes() - c.fids[number].bytes())
	if c.fids[number] = f; f == nil {
		delete(c.fids, number)
	}
}

func (c *conn) handle(ctx context.Context, t *plan9.Fcall) (*plan9.Fcall, error) {
	switch t.Type {
	case plan9.Tflush:
		return &plan9.Fcall{}, nil
	case plan9.Tauth:
		return nil, op.Invalid("authentication not required: give the token as the attach name")
	case plan9.Tattach:
		return c.attach(ctx, t)
	}
	c.mu.Lock()
	f := c.fids[t.Fid]
	c.mu.Unlock()
	if f == nil {
		return nil, op.Invalid("there is no fid %d", t.Fid)
	}
	// What changes things is not given up halfway, or a flush would leave its outcome in doubt.
	steady := context.WithoutCancel(ctx)
	switch t.Type {
	case plan9.Twalk:
		return c.walk(ctx, t, f)
	case plan9.Topen, plan9.Tcreate:
		return c.open(steady, t, *f)
	case plan9.Tread:
		return f.read(ctx, int64(t.Offset), min(t.Count, c.size-plan9.IOHDRSZ))
	case plan9.Twrite:
		if f.file == nil {
			return nil, errNotOpen
		}
		return &plan9.Fcall{Count: uint32(len(t.Data))}, f.file.WriteAt(steady, t.Data, int64(t.Offset))
	case plan9.Tstat:
		return f.stat(ctx)
	case plan9.Twstat:
		return &plan9.Fcall{}, f.change(steady, t.Stat)
	case plan9.Tclunk:
		c.replace(t.Fid, nil)
		if f.file == nil {
			return &plan9.Fcall{}, nil
		}
		return &plan9.Fcall{}, f.file.Close(steady)
	case plan9.Tremove:
		c.replace(t.Fid, nil)
		return &plan9.Fcall{}, f.remove(steady)
	}
	return nil, op.Invalid("message %d is not a request of 9P2000", t.Type)
}

func (c *conn) walk(ctx context.Context, t *plan9.Fcall, from *fid) (*plan9.Fcall, error) {
	if from.file != nil {
		return nil, errOpen
	}
	to, answer := &fid{user: from.user, trail: slices.Clone(from.trail)}, &plan9.Fcall{}
	for i, name := range t.Wname {
		switch err := to.step(ctx, name); {
		case err == nil:
			answer.Wqid = append(answer.Wqid, qid(to.node().Info))
		case op.AsError(err).Kind != op.KindNotFound:
			return nil, err // a short answer would pass a refusal off as a missing file
		case i == 0:
			return nil, op.NotFound(NoFile)
		default:
			return answer, nil
		}
	}
	if t.Newfid == t.Fid {
		c.replace(t.Fid, to)
		return answer, nil
	}
	return answer, c.add(t.Newfid, to)
}

func (f *fid) step(ctx context.Context, name string) error {
	if name == ".." {
		f.trail = f.trail[:max(len(f.trail)-1, 1)]
		return nil
	}
	if len(f.trail) == maxDepth {
		return op.TooLarge("a path has at most %d parts", maxDepth)
	}
	child, err := f.node().Lookup(ctx, name)
	if err == nil {
		f.trail = append(f.trail, child)
	}
	return err
}

func (c *conn) open(ctx context.Context, t *plan9.Fcall, f fid) (answer *plan9.Fcall, err error) {
	access := t.Mode & 3
	flags := files.Flags{
		Read: access != plan9.OWRITE, Write: access == plan9.OWRITE || access == plan9.ORDWR,
		Truncate: t.Mode&plan9.OTRUNC != 0, Append: t.Mode&openAppend != 0,
	}
	node := f.node()
	switch {
	case f.file != nil:
		err = errOpen
	case t.Mode&plan9.ORCLOSE != 0:
		err = op.Invalid("remove on close is not supported; remove the file yourself")
	case t.Type == plan9.Tcreate && t.Perm&plan9.DMDIR != 0:
		node, err = node.Mkdir(ctx, t.Name)
	case t.Type == plan9.Tcreate:
		node, f.file, err = node.Create(ctx, t.Name, flags)
	case !node.Mode.IsDir() || flags.Write:
		f.file, err = node.Open(ctx, flags)
	}
	if err != nil {
		return nil, err
	}
	if t.Type == plan9.Tcreate {
		f.trail = append(slices.Clip(f.trail), node)
	}
	if node.Mode.IsDir() {
		if f.file, err = node.OpenListing(f.entry); err != nil {
			return nil, err
		}
		f.listing = &listing{}
	}
	c.replace(t.Fid, &f)
	return &plan9.Fcall{Qid: qid(node.Info), Iounit: c.size - plan9.IOHDRSZ}, nil
}

func (f *fid) read(ctx context.Context, offset int64, count uint32) (*plan9.Fcall, error) {
	switch {
	case f.listing != nil:
		data, err := f.list(ctx, offset, int(count))
		return &plan9.Fcall{Data: data}, err
	case f.file == nil:
		return nil, errNotOpen
	case f.node().Blocks:
		count = min(count, blockedReadBytes)
	}
	data := make([]byte, count)
	n, err := f.file.ReadAt(ctx, data, offset)
	return &plan9.Fcall{Data: data[:n]}, err
}
