package op

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// Kind classifies an error in a way that survives every door.
type Kind string

// The kinds of error.
const (
	KindInvalid         Kind = "invalid"
	KindUnauthenticated Kind = "unauthenticated"
	KindDenied          Kind = "denied"
	KindNotFound        Kind = "not_found"
	KindConflict        Kind = "conflict"
	KindPrecondition    Kind = "precondition"
	KindTooLarge        Kind = "too_large"
	KindFull            Kind = "full"
	KindUnavailable     Kind = "unavailable"
	KindUnknown         Kind = "unknown"
)

// KindInfo says how a kind appears at each door.
type KindInfo struct {
	Kind        Kind
	HTTPStatus  int
	RedisPrefix string
	Meaning     string
}

// Kinds describes every kind.
var Kinds = []KindInfo{
	{KindInvalid, http.StatusBadRequest, "ERR", "The request is malformed."},
	{KindUnauthenticated, http.StatusUnauthorized, "NOAUTH", "The token is missing, wrong (`WRONGPASS`) or revoked."},
	{KindDenied, http.StatusForbidden, "NOPERM", "A rule forbids it. The message names the rule and the open route."},
	{KindNotFound, http.StatusNotFound, "NOTFOUND", "It does not exist, or has expired."},
	{KindConflict, http.StatusConflict, "CONFLICT", "It clashes with what is there."},
	{KindPrecondition, http.StatusPreconditionFailed, "PRECONDITION", "Something that the request relies on does not hold."},
	{KindTooLarge, http.StatusRequestEntityTooLarge, "ERR", "The request is past a limit."},
	{KindFull, http.StatusInsufficientStorage, "OOM", "There is no room to store it."},
	{KindUnavailable, http.StatusServiceUnavailable, "TRYAGAIN", "Not applied. It is safe to retry."},
	{KindUnknown, http.StatusGatewayTimeout, "UNKNOWN", "It may have been applied. Retry only with the same `request_id`."},
}

// Info describes the kind. One from a later version counts as unknown.
func (k Kind) Info() KindInfo {
	if i := slices.IndexFunc(Kinds, func(info KindInfo) bool { return info.Kind == k }); i >= 0 {
		return Kinds[i]
	}
	return KindUnknown.Info()
}

// Error is what a caller is told.
type Error struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
	// Code replaces the kind's Redis prefix, as in WRONGTYPE.
	Code string `json:"-" cbor:"code"`
	// PastCap marks the passing of a cap on all that one call writes or reads, which ends a whole transaction.
	PastCap bool `json:"-" cbor:"-"`
}

func (e *Error) Error() string { return e.Message }

// PastCap is TooLarge for a cap on all that one call writes or reads.
func PastCap(format string, args ...any) *Error {
	e := TooLarge(format, args...)
	e.PastCap = true
	return e
}

// AsError returns err's Error, or nil for nil. Any other error is a fault of
// the server's that stopped the call before it had an effect.
func AsError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok || err == nil {
		return e
	}
	return Unavailable("%v", err)
}

// KindOf returns the kind of the Error in err, or "" if it has none.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}

// Undecided reports whether the call got no answer on its merits, so that another attempt may get one.
func (k Kind) Undecided() bool { return k == KindUnavailable || k == KindUnknown }

func newKind(kind Kind) func(format string, args ...any) *Error {
	return func(format string, args ...any) *Error {
		return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
	}
}

// Each of these makes an error of its kind from a format.
var (
	Invalid         = newKind(KindInvalid)
	Unauthenticated = newKind(KindUnauthenticated)
	Denied          = newKind(KindDenied)
	NotFound        = newKind(KindNotFound)
	Conflict        = newKind(KindConflict)
	Precondition    = newKind(KindPrecondition)
	TooLarge        = newKind(KindTooLarge)
	Full            = newKind(KindFull)
	Unavailable     = newKind(KindUnavailable)
	Unknown         = newKind(KindUnknown)
)
