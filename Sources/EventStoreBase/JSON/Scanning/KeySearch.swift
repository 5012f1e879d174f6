/// Finds a member of a compact object by looking for the text `"key":`, instead of stepping over the members before it.
///
/// Up to the first bracket or backslash, that text can be nothing but a key of this object, and no other text can spell
/// the same key. Past one, the search gives up.
enum KeySearch {
    /// Where the member's value starts, or nil if only a walk can tell.
    @inline(__always)
    static func startOfValue(of key: Bytes, in object: Bytes) -> Int? {
        // After a closing quote stands one of `,:]}`, so a key that starts otherwise follows an opening one.
        guard let base = object.baseAddress, let initial = key.first, initial > .colon, !initial.closesContainer else {
            return nil
        }
        typealias Lanes = ByteSearch.Lanes
        let quotes = Lanes(repeating: 0x22)
        let initials = Lanes(repeating: Int8(bitPattern: initial))
        let span = key.count &+ 3
        let lastStart = object.count &- span &- 16
        var index = 1
        while index <= lastStart {
            let here = base.lanes(at: index)
            let candidates =
                (here .== quotes) .& (base.lanes(at: index &+ 1) .== initials)
                .& (base.lanes(at: index &+ span &- 2) .== quotes)
            let stops = (here | Lanes(repeating: 0x20) .== Lanes(repeating: 0x7B)) .| (here .== Lanes(repeating: 0x5C))
            guard let lane = ByteSearch.firstLane(of: candidates .| stops) else {
                // The last step overlaps the one before it.
                index = index == lastStart ? .max : min(index &+ 16, lastStart)
                continue
            }
            index &+= lane
            guard object[index] == .quote else { return nil }
            index &+= 1
            let end = index &+ key.count
            if ByteSearch.quoteOrBackslash(in: object, from: index) == end, object[end &+ 1] == .colon,
                key.hasSameBytes(as: object.part(from: index, to: end))
            {
                return end &+ 2
            }
        }
        return nil
    }

    /// False only if no key from `start` on spells `key`, which is much quicker to rule out than to walk the members.
    ///
    /// It looks for two quotes as far apart as the key's, with its first and last byte between, and for any escape.
    @inline(__always)
    static func mayOccur(_ key: Bytes, in object: Bytes, from start: Int) -> Bool {
        guard let base = object.baseAddress, let initial = key.first, let last = key.last else { return true }
        typealias Lanes = ByteSearch.Lanes
        let quotes = Lanes(repeating: 0x22)
        let backslashes = Lanes(repeating: 0x5C)
        let initials = Lanes(repeating: Int8(bitPattern: initial))
        let lasts = Lanes(repeating: Int8(bitPattern: last))
        let toClosingQuote = key.count &+ 1
        let lastStart = object.count &- toClosingQuote &- 16
        var index = start
        // With this much left, the lanes at the two quotes between them see every backslash.
        while start &+ toClosingQuote <= lastStart {
            let here = base.lanes(at: index)
            let closing = base.lanes(at: index &+ toClosingQuote)
            let candidates =
                (here .== quotes) .& (base.lanes(at: index &+ 1) .== initials)
                .& (base.lanes(at: index &+ key.count) .== lasts) .& (closing .== quotes)
            let escapes = (here .== backslashes) .| (closing .== backslashes)
            if ByteSearch.firstLane(of: candidates .| escapes) != nil { return true }
            if index == lastStart { return false }
            // The last step overlaps the one before it.
            index = min(index &+ 16, lastStart)
        }
        while case let stop = ByteSearch.quoteOrBackslash(in: object, from: index), stop < object.count {
            let closing = stop &+ toClosingQuote
            if object[stop] == .backslash { return true }
            if closing < object.count, object[closing] == .quote, object[stop &+ 1] == initial,
                object[closing &- 1] == last
            {
                return true
            }
            index = stop &+ 1
        }
        return false
    }
}
