import EventFormats
import EventStore

extension Batch {
    /// Hands over each event once for each of its tags: first all events with their first tag, then those that have a second,
    /// and so on. The column of tags then holds that one tag, or nothing for an event without any.
    func forEachTag(_ take: (Batch) throws -> Void) rethrows {
        let lists = self[.tags]
        var part = self
        for index in 0... {
            var tags = NameList()
            var places = [Int](repeating: -1, count: lists.values.count)
            var hasMore = [UInt8](repeating: 0, count: lists.values.count)
            var scratch = ByteBuffer()
            let codes = lists.numbers(at: part.rows)
            for code in codes where places[code] < 0 {
                places[code] = tags.count
                var rest = lists.values[code].map {
                    JSONSlice(validated: $0.text).elements.dropFirst(index).makeIterator()
                }
                scratch.truncate()
                if let tag = rest?.next() { Field.Value(tag, scratch: &scratch).writeTagged(to: &tags.bytes) }
                tags.endName()
                if rest?.next() != nil { hasMore[code] = 1 }
            }
            var builder = ColumnBuilder(expecting: lists.rowCount)
            builder.add(tags, places: codes.map { places[$0] }, at: part.rows)
            part.columns[.field(.tags)] = builder.finish(rows: part.rows[part.count - 1] + 1)
            try take(part)

            part.rows = lists.rows(among: part.rows) { [hasMore] in hasMore[$0] }
            if part.count == 0 { return }
        }
    }
}
