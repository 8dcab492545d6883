package main

import (
	"io"
	"strings"
	"testing"
	"time"
)

func TestOnlyAMeasuredRateIsASample(t *testing.T) {
	const header = `"test","rps","p50_latency_ms","p99_latency_ms"` + "\n"
	got, err := parseSample([]byte(header + `"SET","14084.5","1.399","5.5"` + "\n"))
	if want := (sample{14084.5, 5500 * time.Microsecond}); got != want {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	for _, rows := range []string{"", `"SET","inf","1","1"`, `"SET","-nan","1","1"`, `"SET","9"`, "a,1,1,1\nb,2,2,2"} {
		if got, err := parseSample([]byte(header + rows)); err == nil {
			t.Errorf("%q gave %v", rows, got)
		}
	}
}

func TestMedian(t *testing.T) {
	if odd, even := median([]float64{9, 1, 2}), median([]float64{9, 1, 2, 4}); odd != 2 || even != 3 {
		t.Errorf("got %v and %v", odd, even)
	}
}

func TestBadFlagsSayWhatToDo(t *testing.T) {
	for arg, want := range map[string]string{"--only=nosuch": "choose from set, get", "--rounds=0": "above zero", "--elements=5": "at least 1000", "get": "--only"} {
		if _, _, err := parseFlags([]string{arg}, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", arg, err)
		}
	}
}
