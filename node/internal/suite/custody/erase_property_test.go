package custody_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"folkmoot/node/internal/nodetest"
	"folkmoot/node/internal/redis/redistest"
)

var histories = flag.Int("histories", 6, "how many random histories each property of custody is tried on")

var (
	people  = []string{"Zebra", "Quokka", "Narwhal"}
	markers = regexp.MustCompile(`mark\d+x`)
)

// The calls of a history. @ is a marker that no other call has, # one of a few numbers, and WHO one of the people.
// TAGS are the subjects of a native call. Many calls fail, as they would for a user.
var (
	writes = []string{
		`memory.stash {"key":"k#","value":"@","ttl":"9d",TAGS}`,
		`signal.send {"type":"t","data":"@",TAGS}`,
		`session.create {"name":"s#","purpose":"@",TAGS}`,
		`session.share {"session":"s#","key":"k#","value":"@",TAGS}`,
		`task.add {"team":"t","type":"t","description":"@",TAGS}`,
		`task.add {"team":"t","type":"t","description":"@","depends_on":["task_#"],TAGS}`,
		`mail.send {"to":"bob","subject":"s","body":"@",TAGS}`,
		`pattern.stage {"id":"p#","type":"t","name":"@","reasoning":"r","confidence":0.5,TAGS}`,
		`doc.write {"path":"d#.md","content":"@\n",TAGS}`,
		`doc.append {"path":"d#.md","content":"@",TAGS}`,
		`doc.append {"path":"d#.md","section":"Part #","content":"@",TAGS}`,
		`SET chart:WHO:text @`, `HSET chart:WHO:hash f# @`, `RPUSH chart:WHO:list @`, `XADD chart:WHO:stream * f @`, `SADD chart:WHO:set @`,
		`JSON.MERGE chart:WHO:json $ '{"f#":"@"}'`,
	}
	reads = []string{
		`memory.list {}`, `session.list {}`, `task.list {"team":"t"}`, `doc.list {}`, `pattern.list {}`, `mail.sent {}`,
		`doc.read {"path":"d#.md"}`, `session.get {"session":"s#","key":"k#"}`, `KEYS chart:*`, `MGET chart:WHO:text chart:WHO:text`,
	}
	removals = []string{
		`memory.stash {"key":"k#","value":null,TAGS}`, `memory.forget {"key":"k#"}`, `signal.receive {}`,
		`session.share {"session":"s#","key":"k#","value":null,TAGS}`, `session.delete {"session":"s#"}`,
		`task.cancel {"id":"task_#","reason":"r"}`, `task.claim {"team":"t"}`, `pattern.revise {"id":"p#","name":"n","reasoning":"r"}`,
		`doc.write {"path":"d#.md","content":""}`, `SET chart:WHO:text ""`, `SETRANGE chart:WHO:text 0 x`, `GETDEL chart:WHO:text`,
		`HDEL chart:WHO:hash f#`, `LTRIM chart:WHO:list 1 -1`, `LSET chart:WHO:list 0 x`, `XTRIM chart:WHO:stream MAXLEN 0`,
		`SPOP chart:WHO:set`, `RENAME chart:WHO:list loose`, `PEXPIRE chart:WHO:hash 0`, `DEL chart:WHO:set`, `JSON.DEL chart:WHO:json $.f#`,
	}
)

// history makes random calls as two contributors.
type history struct {
	*team
	random *rand.Rand
	keys   *redistest.Conn
	tags   map[string][]string // by marker
	calls  []string
}

// eachHistory runs a test on each seed's history, which it prints if the test fails.
func eachHistory(t *testing.T, test func(h *history)) {
	for seed := range uint64(*histories) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			h := &history{team: newTeam(t, nodetest.Start(t)), random: rand.New(rand.NewPCG(seed, 0)), tags: map[string][]string{}}
			h.keys = redistest.Dial(t, h.RedisAddr())
			h.keys.Check("AUTH "+h.ann, "OK")
			h.grantAll()
			h.Do(h.Admin, "keyrule.set", `{"prefix":"chart:","subject":"{subject}:*"}`)
			h.play(70, writes, writes, reads)
			if test(h); t.Failed() {
				t.Log(strings.Join(h.calls, "\n"))
			}
		})
	}
}

func pick[T any](h *history, from ...T) T { return from[h.random.IntN(len(from))] }

func (h *history) play(steps int, kinds ...[]string) {
	for range steps {
		call, marker := pick(h, slices.Concat(kinds...)...), fmt.Sprintf("mark%dx", len(h.calls))
		var tags []string
		for strings.Contains(call, "WHO") {
			tags = []string{pick(h, people...)}
			call = strings.Replace(call, "WHO", tags[0], 1)
		}
		if strings.Contains(call, "TAGS") {
			for range pick(h, 0, 1, 1, 1, 2) {
				tags = append(tags, pick(h, people...))
			}
		}
		for strings.Contains(call, "#") {
			call = strings.Replace(call, "#", pick(h, "1", "2", "3"), 1)
		}
		// A document's version is exported as its difference from the last, which the numbers keep from cutting into the marker.
		padded := fmt.Sprintf("%d-%s-%[1]d", len(h.calls), marker)
		call = strings.NewReplacer("@", padded, "TAGS", `"subjects":`+text(append([]string{}, tags...))).Replace(call)
		h.tags[marker], h.calls = slices.Compact(tags), append(h.calls, call)
		if operation, input, _ := strings.Cut(call, " "); strings.Contains(operation, ".") {
			_, _ = h.Try(pick(h, h.ann, h.bob), operation, input)
		} else {
			h.keys.Do(call)
		}
	}
}

func (h *history) exportOf(subject string, shared bool) string {
	return strings.Join(records(at(h.t, h.Member).export(fmt.Sprintf(`{"subject":%q,"shared":%v}`, subject, shared))), "")
}

// isSessionValue finds what is stored with its session's tags.
func (h *history) isSessionValue(marker string) bool {
	return slices.ContainsFunc(h.calls, func(call string) bool {
		return strings.HasPrefix(call, "session.share") && strings.Contains(call, marker)
	})
}

// erasable matches the resources that go with their subject even from another's record, as from a refused call on her session.
var erasable = regexp.MustCompile(`"resource":"(session:|pattern:|subject:|\[erased)[^"]*"`)

func (h *history) readersOf(subject string) string {
	return erasable.ReplaceAllString(h.readers(subject), "")
}

// settle waits until the records of all reads so far are in the trail.
func (h *history) settle() {
	key := fmt.Sprint("none", len(h.calls))
	_, _ = h.Try(h.vera, "memory.retrieve", `{"key":"`+key+`"}`)
	h.Trail(`{"resource":"vera/`+key+`"}`, 1)
}

func TestBulkAnErasureTakesAllOfItsSubjectAndNothingOfTheOthers(t *testing.T) {
	t.Parallel()
	eachHistory(t, func(h *history) {
		erased, others := people[0], people[1:]
		own, whole, readers := map[string]string{}, map[string]string{}, map[string]string{}
		for _, subject := range people {
			own[subject], whole[subject] = h.exportOf(subject, false), h.exportOf(subject, true)
		}
		theirs := func(marker string) bool {
			inherits := len(h.tags[marker]) == 0 && strings.Contains(own[erased], marker) && h.isSessionValue(marker)
			return inherits || slices.Equal(h.tags[marker], []string{erased})
		}
		everything := at(h.t, h.Member).export(`{}`)
		h.settle()
		for _, subject := range others {
			readers[subject] = h.readersOf(subject)
		}

		choice := pick(h, "keep", "keep", "erase")
		out, err := h.Try(h.Admin, "erase.request", fmt.Sprintf(`{"subject":%q,"reason":"r"}`, erased))
		if err != nil {
			out = h.do(h.Admin, "erase.request", `{"subject":%q,"reason":"r","shared":%q}`, erased, choice)
		}
		h.await(out["id"].(string))
		spares := err == nil || choice == "keep"

		if files := h.Remnants(erased); files != nil || h.readers(erased) != "[]" {
			h.t.Errorf("with %s, the name is still in %v, and the trail has %s", choice, files, h.readers(erased))
		}
		for _, subject := range others {
			if now := h.readersOf(subject); spares && now != readers[subject] {
				h.t.Errorf("the readers of %s were\n%s\nand are\n%s", subject, readers[subject], now)
			}
		}
		h.Want(h.Admin, "audit.verify", `{}`, `{"ok":true}`)
		left := at(h.t, h.Member).export(`{}`)
		for _, marker := range markers.FindAllString(everything, -1) {
			alsoOthers := strings.Contains(whole[others[0]]+whole[others[1]], marker)
			switch stays := strings.Contains(left, marker); {
			case stays && theirs(marker) && (!spares || !alsoOthers):
				h.t.Errorf("with %s, %s is still there", choice, marker)
			case !stays && !theirs(marker) && spares:
				h.t.Errorf("%s, which is tagged %v, has gone", marker, h.tags[marker])
			}
		}
		for _, subject := range others {
			now := h.exportOf(subject, false)
			for line := range strings.Lines(own[subject]) {
				released := strings.Contains(line, `"state":"blocked"`) // it waits no more for an erased task
				lost := !strings.Contains(now, line)
				if isExcerpt(line) { // it gains the lines that were kept, or gives way to the whole document
					lost = slices.ContainsFunc(markers.FindAllString(line, -1), func(marker string) bool { return !strings.Contains(now, marker) })
				}
				if spares && !released && lost {
					h.t.Errorf("the export of %s has lost or changed %s", subject, line)
				}
			}
		}
	})
}

func TestBulkNoContributorShrinksTheExportOfAHeldSubject(t *testing.T) {
	t.Parallel()
	eachHistory(t, func(h *history) {
		h.do(h.Admin, "hold.place", `{"subject":%q}`, people[0])
		before := h.exportOf(people[0], true)
		for range 12 {
			h.play(12, writes, removals, removals)
			after := h.exportOf(people[0], true)
			for _, marker := range markers.FindAllString(before, -1) {
				if !strings.Contains(after, marker) {
					h.t.Errorf("%s has gone from the export", marker)
					return
				}
			}
			before = after
		}
	})
}
