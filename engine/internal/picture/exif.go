package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
)

// An orientation says how to put stored pixels upright: by mirroring, and then transposing.
type orientation struct{ mirrorX, mirrorY, transpose bool }

// orientations are by the value of EXIF's tag.
var orientations = map[uint16]orientation{
	2: {mirrorX: true}, 3: {mirrorX: true, mirrorY: true}, 4: {mirrorY: true},
	5: {transpose: true}, 6: {mirrorY: true, transpose: true}, 7: {true, true, true}, 8: {mirrorX: true, transpose: true},
}

func (o orientation) size(width, height int) (int, int) {
	if o.transpose {
		return height, width
	}
	return width, height
}

func (o orientation) place(x, y int, stored image.Point) (int, int) {
	if o.mirrorX {
		x = stored.X - 1 - x
	}
	if o.mirrorY {
		y = stored.Y - 1 - y
	}
	return o.size(x, y)
}

var exifMark = []byte("Exif\x00\x00")

// orientationOf takes damaged EXIF for none, as viewers do.
func orientationOf(exif []byte) orientation {
	const orientationTag, longType, entryBytes = 0x112, 4, 12
	exif = bytes.TrimPrefix(exif, exifMark)
	if len(exif) < 8 {
		return orientation{}
	}
	var order binary.ByteOrder = binary.BigEndian
	if exif[0] == 'I' {
		order = binary.LittleEndian
	}
	first := int64(order.Uint32(exif[4:]))
	if first+2 > int64(len(exif)) {
		return orientation{}
	}
	count, entries := order.Uint16(exif[first:]), exif[first+2:]
	for ; count > 0 && len(entries) >= entryBytes; count, entries = count-1, entries[entryBytes:] {
		switch {
		case order.Uint16(entries) != orientationTag:
		case order.Uint16(entries[2:]) == longType:
			return orientations[uint16(order.Uint32(entries[8:]))]
		default:
			return orientations[order.Uint16(entries[8:])]
		}
	}
	return orientation{}
}

func exifOfPNG(data []byte) ([]byte, error) {
	const signature, header, checksum = 8, 8, 4
	for rest := data[signature:]; len(rest) >= header; {
		end := header + int64(binary.BigEndian.Uint32(rest))
		if end+checksum > int64(len(rest)) {
			break
		}
		if string(rest[4:header]) == "eXIf" {
			return rest[header:end], nil
		}
		rest = rest[end+checksum:]
	}
	return nil, nil
}

func exifOfWebP(data []byte) ([]byte, error) {
	const signature, header = 12, 8
	for rest := data[signature:]; len(rest) >= header; {
		end := header + int64(binary.LittleEndian.Uint32(rest[4:]))
		if end > int64(len(rest)) {
			break
		}
		switch string(rest[:4]) {
		case "EXIF":
			return rest[header:end], nil
		case "ANIM":
			return nil, errors.New("it is an animation")
		}
		rest = rest[min(end+end%2, int64(len(rest))):]
	}
	return nil, nil
}

// maxScans bounds the time of decoding, since each may pass over all the pixels. Encoders write about ten.
const maxScans = 64

func exifOfJPEG(data []byte) (exif []byte, err error) {
	const firstRestart, start, end, scan, app1 = 0xd0, 0xd8, 0xd9, 0xda, 0xe1
	for scans := 0; scans <= maxScans; {
		at := bytes.IndexByte(data, 0xff)
		if at < 0 || at+4 > len(data) || data[at+1] == end {
			return exif, nil
		}
		marker := data[at+1]
		if marker == 0 || marker == 0xff || marker >= firstRestart && marker <= start { // these have no length
			data = data[at+1:]
			continue
		}
		segment := data[at+4 : min(len(data), at+2+max(2, int(binary.BigEndian.Uint16(data[at+2:]))))]
		if marker == app1 && exif == nil && bytes.HasPrefix(segment, exifMark) {
			exif = segment
		} else if marker == scan {
			scans++
		}
		data = data[at+4+len(segment):]
	}
	return nil, fmt.Errorf("it has over %d scans", maxScans)
}
