package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBreaks(t *testing.T) {
	const old = `{"title": "a", "required": ["x"], "properties": {"x": {"type": ["string"]}, "description": {"enum": ["on"]}}}`
	for change, broken := range map[[2]string]bool{
		{`"a"`, `"b"`}: false, {`["x"]`, `["x", "y"]`}: false, {`["on"]`, `["on", "off"]`}: false, {`"x": {`, `"y": {}, "x": {`}: false,
		{`["x"]`, `[]`}: true, {`["on"]`, `["off"]`}: true, {`["string"]`, `["string", "null"]`}: true, {`"description"`, `"renamed"`}: true,
	} {
		var before, after any
		require.NoError(t, json.Unmarshal([]byte(old), &before))
		require.NoError(t, json.Unmarshal([]byte(strings.Replace(old, change[0], change[1], 1)), &after))
		assert.Equal(t, broken, breaks("", before, after) != nil, change)
	}
}
