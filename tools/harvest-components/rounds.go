package main

// rounds splits names into as few groups as can be, so that no two names in a group have the same slot.
func rounds(names []string, slot func(name string) string) [][]string {
	var all [][]string
	taken := map[string]int{}
	for _, name := range names {
		round := taken[slot(name)]
		taken[slot(name)]++
		if round == len(all) {
			all = append(all, nil)
		}
		all[round] = append(all[round], name)
	}
	return all
}
