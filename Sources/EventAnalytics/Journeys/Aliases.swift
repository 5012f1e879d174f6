import EventFormats
import EventStore

/// Who is behind each alias: the earliest actor that any event names beside it, be that event selected or not.
final class Aliases: Sendable {
    let alias: Field
    private let aliases: NameTable
    /// The actor of each alias.
    private let owners: NameList
    private let hasActor: ValueFlags
    private let hasAlias: ValueFlags

    init(of actor: Field, by alias: Field, in analysis: Analysis) throws {
        var everything = analysis
        everything.filter = EventFilter()
        everything.namesFirstPosition = false
        let actorTable = KeyTable([.name(actor)])
        let aliasTable = KeyTable([.name(alias)])
        let flags = [actor, alias].map(ValueFlags.identifying)
        let firsts = PerThread(FirstEvents<UInt32>())
        try Selection(everything).forEachBatch(.init(attributes: [.time], required: [actor, alias])) { all in
            let batch = all.keeping(flags[0]).keeping(flags[1])
            let actors = try actorTable.numbers(of: batch)
            let aliases = try aliasTable.numbers(of: batch)
            firsts.withOwn { $0.add(batch, of: aliases) { actors[$0] } }
        }

        let found = FirstEvents(joining: firsts.takeAll()).all
        var aliases = NameTable()
        var owners = NameList()
        _ = aliasTable.withKeys(found.indices.filter { found[$0] != nil }) { aliases.intern($0) }
        actorTable.withKeys(found.compactMap { $0.map(Int.init) }) { for key in $0 { owners.append(key) } }
        self.alias = alias
        self.aliases = aliases
        self.owners = owners
        hasActor = .identifying(actor)
        hasAlias = .identifying(alias)
    }

    /// The rows that have an actor or an alias.
    func identifiedRows(of batch: Batch) -> Rows {
        let nameless = hasActor[batch].rows(among: batch.rows, without: 1)
        return batch.rows.subtracting(hasAlias[batch].rows(among: nameless, without: 1))
    }

    /// Appends the key of whoever an event with this alias and no actor belongs to.
    @Sendable func writeOwner(of alias: Field.Value?, to key: inout ByteBuffer) {
        guard alias?.isEmpty == false else { return ValueKey.write(nil, to: &key) }
        let start = key.count
        // An alias that nobody owns has a terminator before it, and so differs from an actor of the same name.
        key.append(ValueKey.terminator)
        ValueKey.write(alias, asName: true, to: &key)
        guard let number = aliases.find(key[start + 1..<key.count]) else { return }
        key.truncate(to: start)
        key.append(owners[number])
    }

    /// Takes a number for each event's actor. For the events that have none, it puts in what `ofAliases` says about them.
    func replacing(_ ofActors: consuming [UInt32], of batch: Batch, by ofAliases: (Batch) -> [UInt32]) -> [UInt32] {
        var nameless = batch
        nameless.rows = hasActor[batch].rows(among: batch.rows, without: 1)
        guard nameless.count > 0 else { return ofActors }
        var event = 0
        for (index, number) in ofAliases(nameless).enumerated() {
            while batch.rows[event] < nameless.rows[index] { event += 1 }
            ofActors[event] = number
        }
        return ofActors
    }
}
