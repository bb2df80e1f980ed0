package ident

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnIDDependsOnItsInstallationAndOnEachPart(t *testing.T) {
	id := Installation("one").Derive("order", "ab", "c")
	assert.True(t, Valid(id))
	assert.NotEqual(t, id, Installation("two").Derive("order", "ab", "c"))
	assert.NotEqual(t, id, Installation("one").Derive("order", "a", "bc"))
	for _, text := range []string{"", id[1:], id + "0", id[:10] + "_" + id[11:]} {
		assert.False(t, Valid(text), text)
	}
}

func TestAnIDCanBeMovedToEverySlot(t *testing.T) {
	id := Fingerprint("any")
	for slot := range Slots {
		moved := InSlot(id, slot)
		assert.Equal(t, slot, Slot(moved))
		assert.True(t, Valid(moved), moved)
		assert.Equal(t, id[:Length-3], moved[:Length-3])
	}
}
