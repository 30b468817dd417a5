package protobuf

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBytes(t *testing.T) {
	const message = "\x0a\x03key" + "\x10\xac\x02" + "\x2a\x05value" // 1: "key", 2: 300, 5: "value"
	assert.Equal(t, "key", string(Bytes([]byte(message), 1)))
	assert.Equal(t, "value", string(Bytes([]byte(message), 5)))
	assert.Nil(t, Bytes([]byte(message), 2), "a number")
	assert.Nil(t, Bytes([]byte(message), 3), "not there")
	for end := range len(message) {
		assert.Nil(t, Bytes([]byte(message[:end]), 5), "cut off at %d", end)
	}
}
