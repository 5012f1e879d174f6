import EventFormats
import EventStore

/// Who is behind each alias: the earliest actor that any event names beside it, be that event selected or not.
final class Aliases: Sendable {
    private typealias Moment = (time: Int, order: Int)

    private let aliases: NameTable
    /// The actor of each alias.
    private let owners: NameList

    init(of actor: Field, by alias: Field, in analysis: Analysis) throws {
        var everything = analysis
        everything.filter = EventFilter()
        everything.namesFirstPosition = false
        let selection = try Selection(everything)
        let pairs = KeyTable([.name(actor), .name(alias)]) { key in
            let (actor, alias) = Self.split(key)
            return ValueKey.identifies(actor) && ValueKey.identifies(alias) ? key : nil
        }
        let earliest = try Self.earliestMoments(
            of: pairs, needs: .init(attributes: [.time], required: [actor, alias]), in: selection)

        var aliases = NameTable()
        var owners = NameList()
        var best: [Int] = []
        pairs.withKeys { keys in
            for pair in 0..<keys.count {
                let number = aliases.intern(Self.split(keys[pair]).alias)
                best.extend(to: number + 1, with: pair)
                if earliest[pair] < earliest[best[number]] { best[number] = pair }
            }
            for pair in best { owners.append(Self.split(keys[pair]).actor) }
        }
        self.aliases = aliases
        self.owners = owners
    }

    /// Turns the key of an event's actor and alias into that of whoever the event belongs to.
    var renaming: KeyTable.Renaming {
        { [self] key in
            let (actor, alias) = Self.split(key)
            if ValueKey.identifies(actor) { return actor }
            guard ValueKey.identifies(alias) else { return nil }
            // An alias that nobody owns keeps the terminator before it, and so differs from an actor of the same name.
            return aliases.find(alias).map { owners[$0] } ?? Bytes(rebasing: key[(actor.count - 1)...])
        }
    }

    private static func earliestMoments(of pairs: KeyTable, needs: Selection.Needs, in selection: Selection) throws
        -> [Moment]
    {
        let earliest = Guarded<[Moment]>([])
        try selection.forEachBatch(needs) { batch in
            let keys = try pairs.keys(of: batch)
            let times = batch.times()
            var firstEvents = [Int](repeating: -1, count: keys.numbers.count)
            for (event, code) in keys.codes.enumerated() {
                let first = firstEvents[Int(code)]
                if first < 0 || times[event] < times[first] { firstEvents[Int(code)] = event }
            }
            earliest.withLock { earliest in
                for (pair, event) in zip(keys.numbers, firstEvents) where pair != BatchKeys.none {
                    let moment = (times[event], batch.origin + batch.rows[event])
                    earliest.extend(to: Int(pair) + 1, with: (.max, .max))
                    if moment < earliest[Int(pair)] { earliest[Int(pair)] = moment }
                }
            }
        }
        return earliest.withLock { $0 }
    }

    private static func split(_ key: Bytes) -> (actor: Bytes, alias: Bytes) {
        let end = (key.firstIndex(of: ValueKey.terminator) ?? -1) + 1
        return (Bytes(rebasing: key[..<end]), Bytes(rebasing: key[end...]))
    }
}
