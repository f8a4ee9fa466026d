package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/assay-eval/assay/internal/savedtable"
	"github.com/assay-eval/assay/schema"
	"github.com/assay-eval/assay/schema/ledger"
)

// isLedger tells a ledger, whose last line a crash may have torn, from rows
// that have been exported, edited or saved again.
func (in *input) isLedger() bool {
	return in.info.Name() == ledger.FileName || in.hasRecord()
}

// hasRecord reports whether some line is a ledger's own record. Of a pipe, it sees
// only the head.
func (in *input) hasRecord() bool {
	var text io.Reader = bytes.NewReader(in.head)
	if file, ok := in.seekable(); ok {
		text = file
	}
	lines := bufio.NewScanner(text)
	for lines.Buffer(nil, savedtable.MaxRecord); lines.Scan(); {
		if bytes.Contains(lines.Bytes(), []byte(`"record":`)) {
			return true
		}
	}
	return false
}

func (r *reader) readLedger(in *input) error {
	file, err := in.whole()
	if err != nil {
		return err
	}
	for row, err := range ledger.RowsAt(in.path, file, file.Size()) {
		if err != nil {
			return err
		}
		if err := r.emit(&row, ledgered, nil); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readOwnRows(in *input) error {
	src, at := newObjects(in.text), schema.Origin{File: in.path}
	for {
		var row schema.Row
		err := src.scan(&at)
		if err != nil && !isFault(err) {
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		if err == nil && slices.ContainsFunc(src.members(), func(m member) bool { return string(m.key) == "record" }) {
			return fmt.Errorf("%s: this is a ledger, which is read twice: give the run's folder or its %s", at, ledger.FileName)
		}
		if err == nil {
			err = row.UnmarshalJSON(src.raw)
		}
		row.Origin = at
		if err := r.emit(&row, ledgered, err); err != nil {
			return err
		}
	}
}
