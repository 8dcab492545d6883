// Package table is the record layer under every feature.
//
// A feature makes a [Table] with [New], and says once, in a [Spec], what its
// records are: their ids, parent, author, audience, passages, lifetime and lease.
// Paging, export, import, erasure, legal holds, recall and audit labels follow from
// that, and so does each [Index].
//
// A record's value is CBOR. Its labels and index keys travel in its header, from
// which the store derives the ordered entries on every member.
//
// Every read of a record passes one point, which may refuse it and which tells
// the audit trail whose data it was. A read that must not says so in its name,
// which ends in Unchecked.
//
// Tables, spaces, timers, feeds and queues register themselves. Declare them in
// package-level variables, or in init where their functions use the table itself.
package table
