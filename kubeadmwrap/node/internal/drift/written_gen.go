package drift

var recordedMinors = []int{}

var written = []writtenRow{}
