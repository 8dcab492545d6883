package doc

import (
	"regexp"
	"slices"
	"strings"

	"folkmoot/node/internal/core/access/contracts"
	"folkmoot/node/internal/govern/markdown"
	"folkmoot/node/internal/op"
	"folkmoot/tiers"
)

const maxSubjects = 1000

var writeOp = op.Write(op.Spec{
	Name: "doc.write",
	Help: "Replace a document or one section, or create it. Sections that you may not read stay as they are.",
	Tier: tiers.Contributor, Resource: "doc:path",
}, func(tx *op.Tx, in writeInput) (Version, error) {
	return write(tx, in.editInput, replacing(*in.Content))
})

var appendOp = op.Write(op.Spec{
	Name: "doc.append",
	Help: "Add lines to the end of a document or one section, or create it.",
	Tier: tiers.Contributor, Adds: true, Resource: "doc:path",
}, func(tx *op.Tx, in writeInput) (Version, error) {
	in.appends = true
	return write(tx, in.editInput, appending(*in.Content))
})

type editInput struct {
	Place
	IfVersion *int   `json:"if_version,omitempty" range:"0,1000000" help:"only if it has not changed since this version; 0 if it must be new"`
	Reason    string `json:"reason,omitempty" max:"4096" help:"why, for its history"`
	op.About

	appends bool
}

type writeInput struct {
	editInput
	Content *string `json:"content" max:"2097152" help:"Markdown"`
}

// edit turns what the actor sees of a place into what it wants there.
type edit func(seen string) (string, error)

func replacing(content string) edit {
	return func(string) (string, error) { return markdown.Normalize(content), checkEncoding(content) }
}

// checkEncoding finds UTF-16 that has passed for UTF-8: by its NUL bytes, or by its byte order mark as clients garble it.
func checkEncoding(content string) error {
	garbled := func(mark string) bool { return strings.HasPrefix(content, mark) }
	if strings.Contains(content, "\x00") || slices.ContainsFunc([]string{"ÿþ", "þÿ", "\ufffe", "\ufffd\ufffd"}, garbled) {
		return op.Invalid("the content has the NUL bytes or the byte order mark of UTF-16; save it as UTF-8")
	}
	return nil
}

func appending(content string) edit {
	return func(seen string) (string, error) {
		seen, added := endLine(seen), endLine(markdown.Normalize(content))
		if seen != "" && !strings.HasSuffix(seen, "\n\n") && startsWithRule.MatchString(added) {
			seen += "\n" // or the paragraph above would become a heading
		}
		return seen + added, checkEncoding(content)
	}
}

var startsWithRule = regexp.MustCompile(`^ {0,3}(-+|=+)[ \t]*\n`)

func endLine(text string) string {
	if text == "" || text[len(text)-1] == '\n' {
		return text
	}
	return text + "\n"
}

func (in editInput) lens(tx *op.Tx, place Place) *lens {
	l := callersLens(tx, place.Path)
	l.appending = in.appends
	return l
}

func (in editInput) version(tx *op.Tx) Version {
	return Version{UpdatedBy: tx.Caller.Name, Reason: in.Reason, About: in.About}
}

func (in editInput) draft(tx *op.Tx, place Place, change edit) (draft, error) {
	if in.appends {
		if d, ok := draftOnTail(tx, place, in, change); ok {
			return d, nil
		}
	}
	d, err := in.lens(tx, place).current(tx, place).changed(tx, in.IfVersion, change, stamp{at: tx.Time()})
	if err != nil {
		return d, err
	}
	return d.versioned(tx, in.version(tx))
}

func write(tx *op.Tx, in editInput, change edit) (Version, error) {
	place, err := in.Clean(tx)
	if err != nil {
		return Version{}, err
	}
	d, err := in.draft(tx, place, change)
	if err != nil {
		return Version{}, err
	}
	for _, role := range d.roles {
		d.entry.Role, d.entry.Run = role, contracts.CountWrite(tx, role)
		if err := d.noteRun(tx, role, d.entry.Run); err != nil {
			return Version{}, err
		}
	}
	return d.save(tx), nil
}

// draft is a change that has been judged.
type draft struct {
	opened
	before    string
	old, next markdown.Outline
	judgement

	// versioned sets these.
	entry  entry
	traced versionTrace
	// onTail is set if before, old and next are of the document's abridgement.
	onTail *tailDraft
}

// current returns a draft that has yet to change anything.
func (l *lens) current(tx *op.Tx, place Place) draft {
	d := draft{opened: opened{Place: place, lens: l}}
	d.head = headOf(tx, place.Path)
	d.before = textAt(tx, place.Path, d.head, d.head.Version)
	l.trace().catchUp(tx, place.Path)
	return d
}

// changed works out and judges a change.
func (d draft) changed(tx *op.Tx, ifVersion *int, change edit, s stamp) (draft, error) {
	l, place := d.lens, d.Place
	// Refuse early what is refused whatever is there, so that no later error tells of it.
	if v := l.changes(place.spot()); !v.Allowed && (!l.scope.NamesSection(l.who) || place.Section != "" && d.lastVersion(d.head, d.concerns) == 0) {
		return d, contracts.Refusal(v)
	}
	if err := d.checkVersion(ifVersion); err != nil {
		return d, err
	}

	old, err := l.outline(d.before, l.trace().Lines)
	if err != nil {
		return d, err
	}
	next, err := l.compose(old, place.Section, change)
	if err == nil {
		err = l.keepsClosed(old.Blocks, next.Blocks)
	}
	if err == nil {
		next, err = l.keepGoals(old, next, s)
	}
	if err == nil { // again, since keepGoals may have changed the text
		err = l.keepsClosed(old.Blocks, next.Blocks)
	}
	if err == nil {
		d.old, d.next = old, next
		d.judgement, err = l.judge(tx, old, next, place)
	}
	return d, err
}

func (d draft) checkVersion(given *int) error {
	if given == nil {
		return nil
	}
	if d.blind {
		return op.Denied("%s may not read %s, or learn its version; leave if_version out", d.who.Name, d.Target())
	}
	// A section may be given the version of the document that it was read in.
	if changed := d.lastVersion(d.head, d.concerns); *given < changed || *given > d.lastVersion(d.head, d.reads) {
		return op.Conflict("%s is at version %d, not %d; read it again, and redo your change", d.Target(), changed, *given)
	}
	return nil
}

// versioned gives the change its entry, and moves the lens's trace on. It stores nothing.
func (d draft) versioned(tx *op.Tx, v Version) (draft, error) {
	own := v.About
	v.Path, v.Version, v.UpdatedAt, v.About = d.Path, d.head.Version+1, tx.Time(), v.And(d.head.About)
	switch {
	case v.Version > maxVersions:
		return d, op.TooLarge("%s has %d versions, which is the limit; go on in another document", d.Path, maxVersions)
	case len(v.Subjects) > maxSubjects:
		return d, op.TooLarge("a document is about at most %d subjects over all its versions; go on in another", maxSubjects)
	}
	d.entry = entry{Version: v, Wrote: d.wrote, Own: own}
	if err := heads.Ref(d.Path).CheckWidening(tx, own); err != nil || len(v.Subjects) == 0 {
		return d, err
	}

	t := d.trace()
	if t.Version == 0 { // it begins with the first write that has a subject
		t.Spots = slices.Clone(d.head.Spots)
	}
	d.traced = t.advance(byLines(d.old), byLines(d.next), &d.entry, d.opens)
	if t.size() > maxTraceSize {
		return d, op.TooLarge("%s has %d pairs of a writer and a subject over all its versions, which is the limit; "+
			"go on in another document", d.Path, maxTraceSize)
	}
	return d, nil
}
