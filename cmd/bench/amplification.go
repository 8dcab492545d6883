package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// writeAmplification sets the bytes that a member sends to its disk against those of the values that it is given.
func writeAmplification(ctx context.Context, s settings) (results []result, err error) {
	const size, most = 100 << 10, 3.5
	// Each key is written twice, too far apart for one checkpoint to see both.
	keys, value := max(s.keys/50, 10), strings.Repeat("v", size)
	for _, u := range []*setup{bolt, wal} {
		for _, clients := range []int{1, manyClients} {
			sv, err := u.empty(ctx, s)
			if err != nil {
				return nil, err
			}
			_, err = drive(ctx, clients, 2*keys, func(ctx context.Context, n int) error { return sv.client.Set(ctx, key(n%keys), value, 0).Err() })
			if err != nil {
				return nil, err
			}
			time.Sleep(s.roundTime) // for the last checkpoint
			written, err := strconv.ParseFloat(procField(fmt.Sprint(sv.member.Pid(), "/io"), `(?m)^write_bytes: (\d+)`), 64)
			if err != nil {
				return []result{{folkmoot: "not measured: the system does not count a process's writes"}}, nil //nolint:nilerr // It is reported.
			}
			sv.member.Kill()
			given := float64(2 * keys * size)
			results = append(results, result{
				about:    fmt.Sprintf("values of 100 KiB, %s, %d at a time: written to the device", u.name, clients),
				folkmoot: mebibytes(written), against: "the values: " + mebibytes(given),
				ratio: fmt.Sprintf("%.2f", written/given), target: fmt.Sprint("at most ", most), met: written/given <= most,
			})
		}
	}
	return results, nil
}
