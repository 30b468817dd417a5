// Package protobuf reads the few fields that the shim needs from etcd's messages.
package protobuf

import "encoding/binary"

// Bytes returns a field of a message whose fields are all varints or bytes, or nil if it has none such.
func Bytes(message []byte, field uint64) []byte {
	const typeBits, typeOfBytes = 3, 2
	for len(message) > 0 {
		tag, tagSize := binary.Uvarint(message)
		if tagSize <= 0 {
			return nil
		}
		number, numberSize := binary.Uvarint(message[tagSize:]) // The value, or the length of the bytes.
		if numberSize <= 0 {
			return nil
		}
		message = message[tagSize+numberSize:]
		switch {
		case tag%(1<<typeBits) != typeOfBytes:
		case number > uint64(len(message)):
			return nil
		case tag>>typeBits == field:
			return message[:number]
		default:
			message = message[number:]
		}
	}
	return nil
}
