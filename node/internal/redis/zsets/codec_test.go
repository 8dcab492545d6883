package zsets

import (
	"testing"

	"folkmoot/node/internal/redis/keyspace"
)

func TestOnlyMembersWithBothTheirElementsAreSound(t *testing.T) {
	named := func(member string, score float64) keyspace.Part {
		return keyspace.Part{Name: byMember + member, Tag: scoreBits(score)}
	}
	placed := func(member string, score float64) keyspace.Part {
		return keyspace.Part{Name: Entry{member, score}.name(), Tag: scoreBits(score)}
	}
	for name, elements := range map[string][]keyspace.Part{
		"sound":            {named("a", 1), named("b", 2), placed("a", 1), placed("b", 2)},
		"swapped scores":   {named("a", 1), named("b", 2), placed("b", 1), placed("a", 2)},
		"no place":         {named("a", 1)},
		"two places":       {named("a", 1), placed("a", 1), placed("a", 2)},
		"the wrong place":  {named("a", 1), {Name: placed("a", 2).Name, Tag: scoreBits(1)}},
		"a name cut short": {{Name: byScore}},
	} {
		if got := sound(keyspace.Contents{Elements: elements}); got != (name == "sound") {
			t.Errorf("%s: sound = %t", name, got)
		}
	}
}
