package disk

// State is how a disk behaves.
type State int

// The states of a disk.
const (
	Sound State = iota
	// Full refuses a page that the file did not have, and a new file.
	Full
	// Hung holds every sync until the state changes, or its caller is killed.
	Hung
	// Failing fails every sync. As on Linux, what was to be written stays readable, and no later sync writes it.
	Failing
	// Tight says that it has hardly more free than a member's default floor, however much is written.
	Tight
)

// Change is a write to a file, or a hole that is punched in it.
type Change struct {
	File string
	Hole bool
}

func (c Change) String() string {
	if c.Hole {
		return "punching " + c.File
	}
	return "writing " + c.File
}
