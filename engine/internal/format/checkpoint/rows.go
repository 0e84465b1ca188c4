package checkpoint

// ReadRows reads n rows from first on, rowBytes apart, and fills the rest of buf
// with zeros. Of each it takes some columns from firstCol on, in whole blocks.
func (t Tensor) ReadRows(buf []byte, rowBytes, first, n, firstCol, cols int) error {
	stored, skip, want := t.Type.RowBytes(t.Cols), t.Type.RowBytes(firstCol), t.Type.RowBytes(cols)
	clear(buf[n*rowBytes:])
	if cols == t.Cols && stored == rowBytes {
		_, err := t.Data.ReadAt(buf[:n*rowBytes], int64(first)*int64(stored))
		return err
	}
	for r := range n {
		row := buf[r*rowBytes:][:rowBytes]
		clear(row[want:])
		if _, err := t.Data.ReadAt(row[:want], int64(first+r)*int64(stored)+int64(skip)); err != nil {
			return err
		}
	}
	return nil
}
