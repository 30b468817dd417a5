package main

import (
	"bytes"
	"slices"
)

// occurring returns those of the names that occur in data. It reads data once, however many names
// there are, since a program has some 100 MB.
func occurring(names []string, data []byte) []string {
	byStart := make([][]string, 1<<16) // Indexed by the first two bytes.
	missing := map[string]bool{}
	for _, name := range names {
		if len(name) < 2 {
			missing[name] = !bytes.Contains(data, []byte(name))
			continue
		}
		missing[name] = true
		start := int(name[0])<<8 | int(name[1])
		byStart[start] = append(byStart[start], name)
	}
	for i := 0; i+1 < len(data); i++ {
		for _, name := range byStart[int(data[i])<<8|int(data[i+1])] {
			end := i + len(name)
			if end <= len(data) && string(data[i:end]) == name {
				missing[name] = false
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return missing[name] })
}
