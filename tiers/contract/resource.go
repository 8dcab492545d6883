package contract

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"folkmoot/tiers/internal/wild"
	"folkmoot/tiers/pathglob"
)

const (
	self        = "{self}"
	openMark    = "open:"
	maxKeyGlob  = 256
	selfStandIn = "\ue000" // hides {self} from the syntax of globs
)

// Resource is a set of documents, of sections of them, or of named things of another kind.
type Resource struct {
	kind    Kind
	pattern string // of paths or names, as written but normalized; it may hold {self}
	heading string // as written
	section string // folded, or {self}; empty for a whole document
	title   title
	line    int

	onlyOpen   bool       // it stands only for those of its keys that no role writes or appends to
	exceptions []Resource // that it leaves out; only Load gives it any

	// These take {self} for any name.
	paths  pathglob.Glob // in lower case
	keys   keyGlob       // for every kind but Document
	prefix string        // of all that they match
	single bool          // it names one document or key for each identity
}

// A name must be plain from the text around it, or two identities could claim one resource.
var ambiguousSelf = regexp.MustCompile(`[*?\[{].*\x{e000}.*[*?\[{]|[*?\]}][\w.-]*\x{e000}|\x{e000}[\w.-]*[*?\[{]|\x{e000}.*\x{e000}`)

func parseResource(text string, line int) (Resource, error) {
	r, err := Resource{line: line}, error(nil)
	if strings.Contains(text, selfStandIn) {
		return r, errors.New("has a private-use character; remove it")
	}
	text = strings.TrimSpace(selfInAnyCase.ReplaceAllString(text, self))
	text, r.onlyOpen = cutOpen(text)
	if r.kind, text = cutMark(text); r.kind != Document {
		err = r.parseNames(text)
	} else {
		err = r.parseDocs(text)
	}
	if err != nil {
		return r, err
	}
	probe := strings.ReplaceAll(r.pattern, self, selfStandIn)
	if r.kind != Document {
		probe = strings.NewReplacer("{", ":", "}", ":").Replace(probe) // plain characters in a key
	}
	if ambiguousSelf.MatchString(probe) {
		return r, errors.New("could stand for two identities at once; use {self} once, with wildcards on one side only and a / or : between")
	}
	return r, nil
}

// cutOpen takes the mark off a resource such as open:key:*.
func cutOpen(text string) (rest string, found bool) {
	if len(text) > len(openMark) && strings.EqualFold(text[:len(openMark)], openMark) {
		if kind, _ := cutMark(text[len(openMark):]); kind == Key {
			return text[len(openMark):], true
		}
	}
	return text, false
}

var selfInAnyCase = regexp.MustCompile(`(?i)\{ *self *\}`)

func (r *Resource) parseNames(pattern string) error {
	switch mark := marks[r.kind]; {
	case pattern == "" || len(pattern) > maxKeyGlob:
		return fmt.Errorf("needs 1 to %d bytes after %s, such as %[2]swork*", maxKeyGlob, mark)
	case pattern[0] == ' ':
		return fmt.Errorf("has a space after %s; remove it, or write ? if the names start with one", mark)
	case strings.ContainsAny(pattern, `[\`):
		return fmt.Errorf(`has [ or \, but a glob after %s has only * and ?; write ? in its place`, mark)
	}
	anyName := strings.ReplaceAll(pattern, self, "*")
	r.pattern, r.keys, r.single = pattern, newKeyGlob(anyName), !strings.ContainsAny(pattern, "*?")
	r.prefix = anyName[:strings.IndexAny(anyName+"*", "*?")]
	return nil
}

func (r *Resource) parseDocs(text string) error {
	pattern, heading, hasSection := strings.Cut(text, "#")
	r.heading = strings.TrimSpace(heading)
	r.title = newTitle(r.heading)
	r.section = r.title.folded
	switch {
	case hasSection && (r.section == "" || r.section[0] == '#'):
		return errors.New("needs one # and then the text of a heading, as in plan.md#Goals")
	case r.section != self && strings.Contains(r.section, self), strings.Contains(r.section, "*"):
		return errors.New("has a pattern for a section; give the text of one heading, or {self} alone")
	}
	written, err := pathglob.Parse(strings.ReplaceAll(strings.TrimSpace(pattern), self, selfStandIn))
	if err != nil {
		return errors.Unwrap(err)
	}
	_, r.single = written.Prefix()
	r.pattern = strings.ReplaceAll(written.String(), selfStandIn, self)
	if r.paths, err = r.pathsFor("*"); err != nil {
		return errors.Unwrap(err)
	}
	r.prefix, _ = r.paths.Prefix()
	return nil
}

func (r Resource) pathsFor(name string) (pathglob.Glob, error) {
	return pathglob.Parse(strings.ToLower(strings.ReplaceAll(r.pattern, self, name)))
}

// String returns the resource as a contract writes it, or nothing for the zero Resource.
func (r Resource) String() string {
	if r.onlyOpen {
		return openMark + spell(r.kind, r.pattern, r.heading)
	}
	return spell(r.kind, r.pattern, r.heading)
}

// Kind returns what sort of thing the resource names.
func (r Resource) Kind() Kind { return r.kind }

// Target returns what a role's output, or something that it requires or produces, is for the named identity.
func (r Resource) Target(identity string) Target {
	t := Target{Kind: r.kind, Name: strings.ReplaceAll(r.pattern, self, identity)}
	if r.section != "" {
		t.Headings = []string{strings.ReplaceAll(selfInAnyCase.ReplaceAllString(r.heading, self), self, identity)}
	}
	return t
}

func (r Resource) personal() bool { return r.section == self || strings.Contains(r.pattern, self) }

// names reports whether the resource names the target's document or key for any identity.
func (r Resource) names(t Target) bool {
	for i := range r.exceptions {
		if except := &r.exceptions[i]; except.kind == r.kind && except.names(t) {
			return false
		}
	}
	if r.kind != Document {
		return strings.HasPrefix(t.Name, r.prefix) && r.keys.matches(t.Name, len(r.prefix))
	}
	return r.paths.Match(t.path())
}

// namesFor narrows names to one identity.
func (r Resource) namesFor(identity string, t Target) bool {
	switch {
	case !strings.Contains(r.pattern, self):
		return true
	case r.kind != Document:
		return newKeyGlob(strings.ReplaceAll(r.pattern, self, identity)).matches(t.Name, 0)
	}
	own, err := r.pathsFor(identity)
	return err == nil && own.Match(t.path())
}

// overlaps reports whether two resources have anything in common, for any identities.
func (r Resource) overlaps(other Resource) bool {
	switch {
	case r.kind != other.kind || !strings.HasPrefix(r.prefix, other.prefix) && !strings.HasPrefix(other.prefix, r.prefix):
		return false
	case r.kind != Document:
		return wild.Meet(r.keys, other.keys)
	case r.section != other.section && r.section != "" && other.section != "" && r.section != self && other.section != self:
		return false
	}
	return pathglob.Overlaps(r.paths, other.paths)
}

// within reports whether the resource is plainly part of the other. It may miss that two odd globs are.
func (r Resource) within(other Resource) bool {
	switch stem := strings.TrimRight(strings.ToLower(other.pattern), "*"); {
	case r.kind != other.kind || other.section != "" && other.section != r.section:
		return false
	case r.pattern == other.pattern:
		return true
	case r.single:
		t := r.Target(selfStandIn)
		return other.names(t) && other.namesFor(selfStandIn, t)
	case r.kind != Document:
		return other.pattern == other.prefix+"*" && strings.HasPrefix(r.prefix, other.prefix)
	default:
		return stem == other.prefix && strings.HasSuffix(other.pattern, "**") && strings.HasPrefix(r.prefix, other.prefix)
	}
}

// keyGlob is bytes, with * and ? as wildcards.
type keyGlob []keyPiece

type keyPiece int16

const (
	anyBytes keyPiece = -1 - iota
	anyByte
)

func (p keyPiece) Stretches() bool { return p == anyBytes }

func (p keyPiece) Meets(q keyPiece) bool { return p == q || p == anyByte || q == anyByte }

func newKeyGlob(pattern string) keyGlob {
	g := appendPlain(make(keyGlob, 0, len(pattern)), pattern)
	for i, p := range g {
		switch p {
		case '*':
			g[i] = anyBytes
		case '?':
			g[i] = anyByte
		}
	}
	return g
}

func appendPlain(g keyGlob, key string) keyGlob {
	g = slices.Grow(g, len(key))
	for i := range len(key) {
		g = append(g, keyPiece(key[i]))
	}
	return g
}

// matches may skip so many bytes of the glob's prefix, which the caller has compared.
func (g keyGlob) matches(key string, skip int) bool {
	if len(g) == skip+1 && g[skip] == anyBytes {
		return true
	}
	var buffer [128]keyPiece // so that a usual key costs no allocation
	return wild.Covers(g[skip:], appendPlain(buffer[:0], key[skip:]))
}
