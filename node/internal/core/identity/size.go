package identity

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/dustin/go-humanize"
)

const (
	// minQuota also catches a size whose unit was left out.
	minQuota = 64 << 10
	maxQuota = 1 << 50
)

// Size is a quota as a person writes it.
type Size string

// UnmarshalJSON implements json.Unmarshaler. A number is bytes.
func (s *Size) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(s)) != nil {
		*s = Size(data)
	}
	return nil
}

func (s Size) bytes() (int64, error) {
	text := strings.TrimSpace(string(s))
	if strings.EqualFold(text, "none") {
		return 0, nil
	}
	n, err := humanize.ParseBytes(text)
	if err != nil || n != 0 && n < minQuota || n > maxQuota {
		return 0, errors.New("quota must be a size from 64KiB to 1PiB, such as 500MiB or 20GB, or none")
	}
	return int64(n), nil
}
