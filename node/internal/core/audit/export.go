package audit

import (
	"cmp"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"folkmoot/node/internal/core/signing"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

const (
	checkpointType = "folkmoot.audit.checkpoint"
	exportFormat   = 2

	// One checkpoint covers at most this many records, and ends early past this many bytes of their texts.
	// That bounds a page of an export, and a batch of a prune.
	checkpointRecords = 5000
	checkpointBytes   = 1 << 20
)

// Extent is what every checkpoint of one export says alike, so that none can be cut off either end.
type Extent struct {
	ExportedAt time.Time `json:"exported_at"`
	Pruned     uint64    `json:"pruned"`
	First      uint64    `json:"first"`
	Last       uint64    `json:"last"`
}

// Checkpoint is the statement that the cluster signs for a range of an export.
type Checkpoint struct {
	Type   string `json:"type"`
	Format int    `json:"format"`
	Extent
	From     uint64 `json:"from"`
	Through  uint64 `json:"through"`
	Previous string `json:"previous"`
	Head     string `json:"head"`
	Contents string `json:"contents"`
}

// openCheckpoint also takes one that a former key signed in its time.
func openCheckpoint(signed signing.Signed, key ed25519.PublicKey, former []signing.Former) (c Checkpoint, _ error) {
	if old := signing.Find(former, signed.Signer()); old != nil {
		c, err := openCheckpoint(signed, old.PublicKey, nil)
		return c, cmp.Or(err, old.CheckDate(c.ExportedAt))
	}
	switch err := signed.Open(key, &c); {
	case err != nil:
		return c, err
	case c.Type != checkpointType:
		return c, errors.New("it is another kind of statement")
	case c.Format < 1 || c.Format > exportFormat:
		return c, fmt.Errorf("it has format %d, and this version reads up to %d; run a newer folkmoot", c.Format, exportFormat)
	}
	return c, nil
}

// It is for humans and auditors, since it cannot hide what audit.list hides from an agent, and still be the whole trail.
var exportOp = op.Read(op.Spec{
	Name: "audit.export",
	Help: "Export the audit trail with signed checkpoints: the command writes a whole file, and the operation gives one page.",
	Tier: tiers.Steward, Human: true, OpenTo: op.Auditors, Resource: "audit", Here: true,
}, export)

// ExportInput starts an export, or goes on with one.
type ExportInput struct {
	From  uint64 `json:"from,omitempty" help:"the seq to start at (default the first that is kept)"`
	After string `json:"after,omitempty" max:"4096" help:"go on from the next of an earlier page"`
}

// Page is a checkpoint and its records.
type Page struct {
	Checkpoint signing.Signed `json:"checkpoint"`
	Items      []Entry        `json:"items"`
	Next       string         `json:"next"`
}

func export(tx *op.Tx, in ExportInput) (page Page, _ error) {
	c, err := in.checkpoint(tx)
	if err != nil {
		return page, err
	}
	end, read, pending, bytes := digestAfter(tx, c.From-1), newReading(), redactor.Pending(tx), 0
	previous := hex.EncodeToString(end[:])
	for seq, l := range links(tx, c.From, min(c.Last, c.From+checkpointRecords-1), false) {
		l = l.shown(tx, pending)
		c.Through, end = seq, l.follow(end, seq)
		read.add(l, end)
		page.Items = append(page.Items, l.entry(seq, end))
		for _, word := range l.About.Words {
			bytes += len(word) + saltBytes
		}
		if bytes > checkpointBytes {
			break
		}
	}
	if in.After != "" && previous != c.Previous || end != digestAfter(tx, c.Through) {
		return Page{}, op.Precondition("the chain is broken by record %d, so it was not signed; run audit.verify, and export from another member", c.Through)
	}
	c.Previous, c.Head, c.Contents = previous, hex.EncodeToString(end[:]), contentsOf(read.proof())
	tx.About("audit", seqRange(c.From, c.Through))
	if page.Checkpoint = signing.Sign(tx, c); c.Through < c.Last {
		cursor, _ := json.Marshal(page.Checkpoint) // three strings cannot fail
		page.Next = base64.RawURLEncoding.EncodeToString(cursor)
	}
	return page, nil
}

func seqRange(from, through uint64) string { return fmt.Sprintf("%d-%d", from, through) }

// checkpoint begins the page's. The cursor is the one before, so no caller can have a shorter trail signed than there was.
func (in ExportInput) checkpoint(tx *op.Tx) (c Checkpoint, err error) {
	pruned, _ := base(tx)
	length, _ := head(tx)
	switch {
	case in.After == "":
		c.From = cmp.Or(in.From, pruned+1)
		c.Type, c.Format, c.Extent = checkpointType, exportFormat, Extent{tx.Time(), pruned, c.From, length}
	case in.From != 0:
		return c, op.Invalid("give from or after, not both")
	default:
		var signed signing.Signed
		cursor, _ := base64.RawURLEncoding.DecodeString(in.After)
		_ = json.Unmarshal(cursor, &signed) // what is malformed is not signed either
		if c, err = openCheckpoint(signed, signing.PublicKey(tx), nil); err != nil || c.Last > length {
			return c, op.Invalid("after must be the next of an earlier page from this cluster; after a cluster.reissue, start the export again")
		}
		c.From, c.Previous = c.Through+1, c.Head
	}
	switch {
	case c.From <= pruned:
		return c, op.NotFound("record %d has been pruned; export from %d on, or leave out from", c.From, pruned+1)
	case c.From > c.Last:
		return c, op.NotFound("there is no record %d to export yet; the trail has %d", c.From, c.Last)
	}
	return c, nil
}
