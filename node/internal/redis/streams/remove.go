package streams

import (
	"cmp"

	"folkmoot/node/internal/op"
	"folkmoot/node/internal/op/reply"
	"folkmoot/node/internal/redis/command"
	"folkmoot/node/internal/table"
)

func xdel(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	s := writeStream(tx, args[0])
	if !s.Exists() {
		return reply.Int(0), nil
	}
	ids, err := parseIDs(args[1:])
	if err != nil {
		return nil, err
	}
	var deleted reply.Int
	for _, i := range ids {
		deleted += reply.Flag(s.deleteEntry(i))
	}
	if deleted == 0 {
		return deleted, nil
	}
	return deleted, s.save("xdel")
}

func (s *stream) deleteEntry(i id) (found bool) {
	if !s.Has(entries.name(i)) {
		return false
	}
	s.Delete(entries.name(i))
	if s.maxDeleted.before(i) {
		s.maxDeleted = i
	}
	return true
}

func xtrim(tx *op.Tx, args [][]byte) (reply.Reply, error) {
	var trim trimming
	for rest := args[1:]; len(rest) > 0; {
		after, taken, err := trim.cut(rest)
		if rest = after; err != nil || !taken {
			return nil, cmp.Or[error](err, command.ErrSyntax)
		}
	}
	if err := trim.check(true); err != nil {
		return nil, err
	}
	s := writeStream(tx, args[0])
	removed, err := trim.apply(s)
	return reply.Int(removed), err
}

// An approximate trim removes whole runs of entries, as a Redis with its default settings does.
const (
	trimRun          = 100
	defaultTrimLimit = 100 * trimRun
)

// trimming is the options that XADD and XTRIM share.
type trimming struct {
	by          string // "maxlen", "minid", or empty
	maxLength   int64
	oldestKept  id
	approximate bool
	limit       int64 // zero is none
	hasLimit    bool
	refs        string // see keepRefs
}

// cut takes one option from the start of words, if one of its own is there.
func (t *trimming) cut(words [][]byte) (rest [][]byte, taken bool, err error) {
	option := command.Option(words[0])
	switch {
	case isRefOption(option) && t.refs == "":
		t.refs = option
		return words[1:], true, nil
	case len(words) < 2 || option != "maxlen" && option != "minid" && option != "limit":
		return words, false, nil
	case option == "limit":
		t.hasLimit = true
		t.limit, err = parseSize(words[1], "LIMIT")
		return words[2:], true, err
	case t.by != "":
		return nil, false, op.Invalid("syntax error, MAXLEN and MINID options at the same time are not compatible")
	}
	t.by, rest = option, words[1:]
	if sign := string(rest[0]); len(rest) > 1 && (sign == "~" || sign == "=") {
		t.approximate, rest = sign == "~", rest[1:]
	}
	if t.by == "maxlen" {
		t.maxLength, err = parseSize(rest[0], "MAXLEN")
	} else {
		t.oldestKept, err = parseID(rest[0], 0)
	}
	return rest[1:], true, err
}

func parseSize(word []byte, option string) (int64, error) {
	n, err := command.Int(word)
	if n < 0 {
		return 0, op.Invalid("The %s argument must be >= 0.", option)
	}
	return n, err
}

func (t *trimming) check(required bool) error {
	switch {
	case t.by == "" && t.limit != 0:
		return op.Invalid("syntax error, LIMIT cannot be used without specifying a trimming strategy")
	case t.by == "" && required:
		return op.Invalid("syntax error, XTRIM must be called with a trimming strategy")
	case t.hasLimit && !t.approximate:
		return op.Invalid("syntax error, LIMIT cannot be used without the special ~ option")
	}
	return nil
}

// excess returns how many of the oldest entries are to go.
func (t *trimming) excess(s *stream) (n int64) {
	switch t.by {
	case "maxlen":
		n = max(s.length()-t.maxLength, 0)
	case "minid":
		n = int64(s.Count(table.Span{From: entries.name(minID), To: entries.name(t.oldestKept)}))
	}
	if !t.approximate {
		return n
	}
	limit := int64(defaultTrimLimit)
	if t.hasLimit {
		limit = cmp.Or(t.limit, unlimited)
	}
	// The last run may be short, and a trim that looks at the groups goes by entries.
	if n = min(n, limit); n == s.length() || t.refs == deleteRefs || t.refs == onlyAcked {
		return n
	}
	return n - n%trimRun
}

func (t *trimming) apply(s *stream) (removed int64, err error) {
	if removed = t.excess(s); removed == 0 {
		return 0, nil
	}
	switch t.refs {
	case onlyAcked:
		span := entries.all()
		if t.by == "minid" {
			span.To = entries.name(t.oldestKept)
		}
		removed, err = s.removeAcked(span, removed)
	case deleteRefs:
		err = s.forgetOldest(removed)
		fallthrough
	default:
		s.RemoveItems(0, int(removed))
	}
	if err != nil || removed == 0 {
		return 0, err
	}
	return removed, s.save("xtrim")
}
