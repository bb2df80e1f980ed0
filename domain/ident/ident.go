// Package ident owns identifiers. An id is derived from what it names, so that
// retries meet in one actor without a lookup.
package ident

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"strings"
)

// Length is the number of characters in an id: 120 bits.
const Length = 24

// Slots is the number of equal shares into which ids fall. A node owns whole
// slots, so that it can ask the database for just its own due work.
const Slots = 256

// Alphabet holds the characters of an id.
const Alphabet = "0123456789abcdefghjkmnpqrstvwxyz"

var encoding = base32.NewEncoding(Alphabet).WithPadding(base32.NoPadding)

// Installation is one database's random secret. It makes ids unguessable, and
// keeps a wiped database from repeating trade numbers.
type Installation string

// Derive gives the id of what parts name, the first part being its kind.
func (i Installation) Derive(parts ...string) string {
	return digest(string(i), parts)
}

// Fingerprint gives a short digest by which to recognise the same content.
func Fingerprint(parts ...string) string {
	return digest("", parts)
}

func digest(secret string, parts []string) string {
	input := append(make([]byte, 0, 256), secret...)
	for _, part := range parts {
		input = append(binary.AppendUvarint(input, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(input)
	return encoding.EncodeToString(sum[:Length*5/8])
}

// Valid reports whether text has the form of an id.
func Valid(text string) bool {
	return len(text) == Length && strings.Trim(text, Alphabet) == ""
}

// Slot gives the slot of any name, from 0 to Slots-1.
func Slot(name string) int { return slotOf([]byte(name)) }

func slotOf(name []byte) int { return int(crc32.ChecksumIEEE(name) % Slots) }

// InSlot changes the last three characters of an id so that it falls in a slot. A CRC
// is linear, so those endings reach every slot from any id if they do from one.
func InSlot(id string, slot int) string {
	const base = len(Alphabet)
	moved := []byte(id)
	for ending := 0; slotOf(moved) != slot; ending++ {
		moved[Length-3], moved[Length-2], moved[Length-1] = Alphabet[ending/base/base], Alphabet[ending/base%base], Alphabet[ending%base]
	}
	return string(moved)
}

// SlotSet is a set of slots, in the bit order of PostgreSQL's get_bit on bytea.
type SlotSet [Slots / 8]byte

// Add puts a slot in the set.
func (s *SlotSet) Add(slot int) { s[slot/8] |= 1 << (slot % 8) }

// Has reports whether a slot is in the set.
func (s *SlotSet) Has(slot int) bool { return s[slot/8]&(1<<(slot%8)) != 0 }

// Fraction is the set's share of all slots.
func (s *SlotSet) Fraction() float64 {
	count := 0
	for _, eight := range s {
		count += bits.OnesCount8(eight)
	}
	return float64(count) / Slots
}
