package drift

var recorded = []string{}

var written = []writtenRow{}
