package tiers_test

import (
	"encoding/json"
	"strings"
	"testing"

	"folkmoot/tiers"
)

var rising = []tiers.Tier{tiers.None, tiers.Observer, tiers.Contributor, tiers.Validator, tiers.Steward}

func TestStoredNumbersAndNamesAreFixed(t *testing.T) {
	for number, name := range []string{"none", "observer", "contributor", "validator", "steward"} {
		for _, spelling := range []string{name, strings.ToUpper(name), strings.ToUpper(name[:1]) + name[1:]} {
			tier, err := tiers.Parse(spelling)
			if err != nil || tier != rising[number] || int(tier) != number || tier.String() != name {
				t.Errorf("Parse(%q) = %d (%s), %v; want %d", spelling, tier, tier, err, number)
			}
		}
	}
	if got := tiers.Tier(9).String(); got != "tier 9" {
		t.Errorf("an unknown tier prints as %q", got)
	}
}

func TestWhatIsNotATierIsRefusedBriefly(t *testing.T) {
	for _, name := range []string{"", "admin", "4", "stewards", "\x1b[2J", strings.Repeat("x", 1<<20)} {
		tier, err := tiers.Parse(name)
		if err == nil || tier != tiers.None {
			t.Fatalf("Parse(%.20q) = %s, %v", name, tier, err)
		}
		if text := err.Error(); len(text) > 200 || strings.Contains(text, "\x1b") || !strings.Contains(text, "contributor") {
			t.Errorf("the refusal is not a short, plain list of the tiers: %.300q", text)
		}
	}
}

func TestJSONCarriesNames(t *testing.T) {
	var tier tiers.Tier
	if err := json.Unmarshal([]byte(`"Validator"`), &tier); err != nil {
		t.Fatal(err)
	}
	if text, err := json.Marshal(tier); err != nil || string(text) != `"validator"` {
		t.Errorf("got %s, %v", text, err)
	}
	for _, bad := range []string{`"root"`, `4`} {
		if json.Unmarshal([]byte(bad), &tier) == nil {
			t.Errorf("%s was read as %s", bad, tier)
		}
	}
}

func TestWhoMayAct(t *testing.T) {
	// A mark for each tier, rising.
	for _, row := range []struct {
		need           tiers.Need
		agents, humans string
	}{
		{tiers.Need{Tier: tiers.Observer}, "-++++", "-++++"},
		{tiers.Need{Tier: tiers.Contributor}, "--+++", "--+++"},
		{tiers.Need{Tier: tiers.Validator}, "---++", "---++"},
		{tiers.Need{Tier: tiers.Steward}, "----+", "----+"},
		{tiers.Need{Tier: tiers.Validator, Human: true}, "-----", "---++"},
		{tiers.Need{Tier: tiers.Steward, Human: true}, "-----", "----+"},
	} {
		for human, marks := range map[bool]string{false: row.agents, true: row.humans} {
			for i, tier := range rising {
				who := tiers.Subject{Name: "ann", Tier: tier, Human: human}
				if err := row.need.Check(who, "act"); (err == nil) != (marks[i] == '+') {
					t.Errorf("%+v for %+v: %v", row.need, who, err)
				}
			}
		}
	}
}

func TestARefusalNamesTheRuleAndTheRoute(t *testing.T) {
	who := tiers.Subject{Name: "scout", Tier: tiers.Contributor}
	for need, parts := range map[tiers.Need][]string{
		{Tier: tiers.Validator}:            {"pattern.promote", "validator", "scout has contributor", "identity.update"},
		{Tier: tiers.Steward, Human: true}: {"pattern.promote", "human steward", "scout is an agent", "ask a person"},
	} {
		err := need.Check(who, "pattern.promote")
		for _, part := range parts {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%v lacks %q", err, part)
			}
		}
	}
}
