package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"folkmoot/node/internal/codec"
	"folkmoot/node/internal/custody/backup/archive"
)

const (
	maxInputFileBytes = 512 << 20
	maxSmallFileBytes = 1 << 20 // a token, a URL or certificates
	sniffedBytes      = 4 << 10 // enough to tell a file's encoding
)

var (
	errNotText = errors.New("it is not UTF-8 text; save it as UTF-8, and encode binary data, for example in base64")
	errUTF16   = errors.New("the file is UTF-16, not UTF-8; save it as UTF-8, or convert it with iconv")
)

// readText reads a file, or standard input for "-", as if it had been saved with no BOM and no CRLF.
func readText(path string, maxBytes int) (string, error) {
	file, name := os.Stdin, "standard input"
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return "", err
		}
		file, name = opened, path
	}
	// With standard input closed, a second flag that names it fails, and does not read nothing.
	defer func() { _ = file.Close() }()

	data, err := io.ReadAll(io.LimitReader(file, int64(maxBytes)+1))
	switch {
	case errors.Is(err, os.ErrClosed):
		return "", errors.New("only one flag can read standard input; give the other a file")
	case err != nil:
		return "", err
	case len(data) > maxBytes:
		return "", fmt.Errorf("%s is larger than %s; check that it is the right one", name, humanize.IBytes(uint64(maxBytes)))
	case codec.IsUTF16(data[:min(len(data), sniffedBytes)]):
		return "", fmt.Errorf("%s: %w", name, errUTF16)
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return "", fmt.Errorf("%s: %w", name, errNotText)
	}
	return strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n"), nil
}

func readToken(path string) (string, error) {
	text, err := readText(path, maxSmallFileBytes)
	if err != nil {
		return "", fmt.Errorf("cannot read the token: %w", err)
	}
	return cleanToken(text, path)
}

// cleanToken never repeats text, which may be a secret.
func cleanToken(text, source string) (string, error) {
	token := strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s must hold a token and nothing else, as `folkmoot identity add NAME --field token` prints it", source)
	}
	return token, nil
}

// publish gives a finished download its name.
func publish(draft *archive.Draft, path string, replace bool) error {
	err := draft.Publish(replace)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s was made by something else meanwhile, and is left as it is; choose another name", path)
	}
	return err
}

// defaultDataDir returns "" if the user has no home.
func defaultDataDir() string {
	base := os.Getenv("XDG_DATA_HOME")
	home, _ := os.UserHomeDir()
	switch {
	case filepath.IsAbs(base):
	case home == "":
		return ""
	case runtime.GOOS == "darwin":
		base = filepath.Join(home, "Library", "Application Support")
	case runtime.GOOS == "windows":
		base = cmp.Or(os.Getenv("LocalAppData"), filepath.Join(home, "AppData", "Local"))
	default:
		base = filepath.Join(home, ".local", "share")
	}
	return filepath.Join(base, "folkmoot")
}
