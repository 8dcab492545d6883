package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
	"time"

	"folkmoot/node/internal/op"
)

const timeLayout = "2006-01-02T15:04:05.000Z"

// Entry is a record as an export has it, with all that its hash is made from.
type Entry struct {
	Seq             uint64   `json:"seq"`
	At              string   `json:"at"`
	Actor           string   `json:"actor"`
	Op              string   `json:"op"`
	Resource        string   `json:"resource"`
	Outcome         string   `json:"outcome"`
	Door            string   `json:"door"`
	Count           uint64   `json:"count,omitempty"`
	Labels          []string `json:"labels,omitempty"`
	ActorSalt       string   `json:"actor_salt,omitempty"`
	AboutSalt       string   `json:"about_salt,omitempty" help:"one salt, or one for the resource and for each label"`
	ActorCommitment string   `json:"actor_commitment,omitempty" help:"in place of the salt, once the actor is erased"`
	AboutCommitment string   `json:"about_commitment,omitempty" help:"in place of the salt, once the resource and labels are erased"`
	Hash            string   `json:"hash"`
}

func (l link) entry(seq uint64, end digest) Entry {
	e := Entry{
		Seq: seq, At: time.UnixMilli(l.AtMillis).UTC().Format(timeLayout), Actor: l.Actor.first(), Op: l.Op,
		Resource: l.About.first(), Outcome: l.Outcome, Door: l.Door, Count: l.Count,
		ActorSalt: hex.EncodeToString(l.Actor.Salt), ActorCommitment: hex.EncodeToString(l.Actor.Commitment),
		AboutSalt: hex.EncodeToString(l.About.Salt), AboutCommitment: hex.EncodeToString(l.About.Commitment),
		Hash: hex.EncodeToString(end[:]),
	}
	if len(l.About.Words) > 1 {
		e.Labels = l.About.Words[1:]
	}
	return e
}

// link reverses entry. It is not ok if the entry says anything that the link, and so the hash, leaves out.
func (e Entry) link() (l link, ok bool) {
	at, err := time.Parse(timeLayout, e.At)
	actor, actorOK := readText([]string{e.Actor}, e.ActorSalt, e.ActorCommitment)
	about, aboutOK := readText(append([]string{e.Resource}, e.Labels...), e.AboutSalt, e.AboutCommitment)
	l = link{AtMillis: at.UnixMilli(), Op: e.Op, Outcome: e.Outcome, Door: e.Door, Count: e.Count, Actor: actor, About: about}
	return l, err == nil && at.Format(timeLayout) == e.At && actorOK && aboutOK
}

func readText(words []string, salt, commitment string) (t text, ok bool) {
	if commitment != "" {
		t.Commitment, ok = readHex(commitment)
		return t, ok && salt == "" && slices.Equal(words, []string{op.Erased})
	}
	t.Words = words
	t.Salt, ok = readHex(salt)
	return t, ok && (len(t.Salt) == saltBytes || t.divisible())
}

func readHex(digits string) ([]byte, bool) {
	data, _ := hex.DecodeString(digits)
	return data, hex.EncodeToString(data) == digits
}

// reading digests the records of one checkpoint as they were exported. The chain
// alone would let anyone pass off a name as erased, so the salts count here.
type reading struct{ sum hash.Hash }

func newReading() reading { return reading{sha256.New()} }

func (r reading) add(l link, end digest) {
	r.sum.Write(appendWords(make([]byte, 0, 80), string(end[:]), string(l.Actor.Salt), string(l.About.Salt)))
}

// proof is nowhere in an export, which has only its hash: it takes every record to compute.
func (r reading) proof() string { return hex.EncodeToString(r.sum.Sum(nil)) }

func contentsOf(proof string) string {
	sum := sha256.Sum256([]byte(proof))
	return hex.EncodeToString(sum[:])
}
