package redis_test

import (
	"regexp"
	"strconv"
	"testing"

	"folkmoot/node/internal/nodetest"
)

func TestInfoMeasuresTheProcess(t *testing.T) {
	t.Parallel()
	c := goClient(t, nodetest.Start(t))
	info := c.InfoMap(t.Context(), "memory", "cpu").Val()
	number := func(section, name string) float64 {
		n, err := strconv.ParseFloat(info[section][name], 64)
		nodetest.Must(t, err)
		return n
	}
	used, peak, resident := number("Memory", "used_memory"), number("Memory", "used_memory_peak"), number("Memory", "used_memory_rss")
	if peak < used || resident < 1<<20 || number("Memory", "total_system_memory") < resident || number("CPU", "used_cpu_user") <= 0 {
		t.Errorf("INFO has %v", info)
	}
	if ratio := number("Memory", "mem_fragmentation_ratio"); ratio < resident/used-0.01 || ratio > resident/used+0.01 {
		t.Errorf("INFO has %v", info)
	}
	// Empathy's get_stats shows this field.
	if human := info["Memory"]["used_memory_peak_human"]; !regexp.MustCompile(`^\d+\.\d\d[MG]$`).MatchString(human) {
		t.Errorf("the peak is %q", human)
	}
}

func TestInfoCountsCommandsAndErrors(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := dialAs(t, m, "")
	c.Send("SET k v\r\nGET k\r\nGET k\r\nGET\r\nINCR k\r\nLLEN k\r\nMULTI\r\nGET k\r\nEXEC\r\nSLOWLOG LEN\r\nNOSUCH\r\nSELECT 99\r\n")
	c.Send(`EVAL "return {err='MRN-1 is ill'}" 0` + "\r\n")
	for range 13 {
		c.Reply()
	}
	got := regexp.MustCompile(`usec=\d+,usec_per_call=[\d.]+,|_calls|cmdstat_|errorstat_|\\r`).ReplaceAllString(c.Do("INFO commandstats errorstats"), "")
	want := `"# Commandstats\neval:calls=1,rejected=0,failed=1\nexec:calls=1,rejected=0,failed=0\nget:calls=3,rejected=1,failed=0\n` +
		`incr:calls=1,rejected=0,failed=1\nllen:calls=1,rejected=0,failed=1\nmulti:calls=1,rejected=0,failed=0\n` +
		`select:calls=1,rejected=0,failed=1\nset:calls=1,rejected=0,failed=0\nslowlog|len:calls=0,rejected=1,failed=0\n\n` +
		`# Errorstats\nERR:count=4\nNOPERM:count=1\nWRONGTYPE:count=1\nOTHER:count=1\n"`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	c.Check("AUTH "+m.Admin, "OK")
	c.Check("CONFIG RESETSTAT", "OK")
	c.Check("INFO errorstats", `"# Errorstats\r\n"`)
}

func TestADryRunIsCountedAsItsCommand(t *testing.T) {
	t.Parallel()
	m := nodetest.Start(t)
	c := dialAs(t, m, m.Admin)
	c.Do(`ERASE.REQUEST '{"subject":"MRN-1","reason":"asked","dry_run":true,"even_if_absent":true}'`)
	if got := c.Do("INFO commandstats"); !regexp.MustCompile(`cmdstat_erase\.request:calls=1,`).MatchString(got) {
		t.Errorf("INFO has %s", got)
	}
}
