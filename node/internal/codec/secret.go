package codec

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxSecretBytes = 8 << 10

// ReadSecret returns the one word in a file, which may have a byte order mark and space around it. what names that word.
// An error reads on from the file's flag. It leaves out the path, since a secret is easily given in its place.
func ReadSecret(path, what string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("cannot be read: %w", errors.Unwrap(err))
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSecretBytes+1))
	secret := strings.TrimSpace(string(text))
	switch {
	case IsUTF16(text):
		return "", errors.New("is UTF-16 with no byte order mark; save it as UTF-8")
	case err != nil || secret == "" || len(text) > maxSecretBytes || strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", fmt.Errorf("must hold %s and nothing else", what)
	case strings.ContainsAny(secret[:1], `"'`) && strings.HasSuffix(secret, secret[:1]):
		return "", fmt.Errorf("must hold %s and nothing else; remove the quotes around it", what)
	}
	return secret, nil
}
