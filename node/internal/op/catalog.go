package op

import (
	"slices"
	"strings"
)

// Feature is all that one package adds to the server.
type Feature struct {
	Rows      []*Row
	Observers []func(*Member) Observer // see PerMember.Observer
	Seeds     []func(*Tx)              // run once, as a cluster is founded
	// Dismissed run on the leader when no write waits on it, although some may be on their way back: before its first batch, and after one that failed.
	Dismissed []func(*Tx)
	// Prefetch brings what the next calls will read into the processor's cache, and returns how many
	// of them it has covered, at least one. tx is the first call's. At most one feature has it.
	Prefetch func(tx *Tx, calls []Call) (covered int)
}

// Catalog is the operation table, with the rest of what its features add.
type Catalog struct {
	Feature // Rows are the public ones, by name

	all        map[string]*Row
	public     map[string]*Row
	containers map[string]bool // commands that have subcommands
}

// NewCatalog joins features. Two rows of one name are a programming error.
func NewCatalog(features ...Feature) *Catalog {
	c := &Catalog{all: map[string]*Row{}, public: map[string]*Row{}, containers: map[string]bool{}}
	for _, f := range features {
		for _, row := range f.Rows {
			c.add(row)
		}
		c.Observers = append(c.Observers, f.Observers...)
		c.Seeds = append(c.Seeds, f.Seeds...)
		c.Dismissed = append(c.Dismissed, f.Dismissed...)
		if f.Prefetch != nil {
			c.Prefetch = f.Prefetch
		}
	}
	slices.SortFunc(c.Rows, func(a, b *Row) int { return strings.Compare(a.Name, b.Name) })
	return c
}

func (c *Catalog) add(row *Row) {
	if c.all[row.Name] != nil {
		panic("two rows are named " + row.Name)
	}
	c.all[row.Name] = row
	if row.Internal || row.Unlisted {
		return
	}
	c.public[row.Name] = row
	c.Rows = append(c.Rows, row)
	if container, _, ok := strings.Cut(row.Name, "|"); ok {
		c.containers[container] = true
	}
}

// Row returns the row of that exact name, even an internal one, or nil.
func (c *Catalog) Row(name string) *Row { return c.all[name] }

// Public returns the row of that name if a client may call it, or nil.
func (c *Catalog) Public(name string) *Row { return c.public[name] }

// HasSubcommands reports whether some row is named name|subcommand.
func (c *Catalog) HasSubcommands(name string) bool { return c.containers[name] }

// NativeCall makes a call to a native operation, for a door that speaks JSON.
func (c *Catalog) NativeCall(name string, input []byte) (Call, error) {
	row := c.public[name]
	if row == nil || row.Native == nil {
		return Call{}, NotFound("there is no operation %.80q; `folkmoot help --all` lists them", name)
	}
	return Call{Row: row, Args: [][]byte{input}}, nil
}
