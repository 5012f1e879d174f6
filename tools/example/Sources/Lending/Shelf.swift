import EventStore
import EventStoreSQLite

/// The list of books. Its seed lets it be built anew on a pruned log: after a forgetting, an upgrade or a restore.
struct Shelf: TableProjection {
    static let schema = "create table shelf(id text primary key, title text, is_out integer, borrower text)"

    var filter: Query { .streams(prefix: "item-") }

    var seeds: [Seed] {
        let items = Seed(Item.self) { item, db in
            guard let title = item.title else { return }
            try db.execute("insert into shelf values (?, ?, ?, ?)", item.id, title, item.borrower != nil, item.borrower)
        }
        return [items]
    }

    func apply(_ event: ItemEvent, _ record: RecordedEvent, in db: Database) throws {
        let id = String(record.stream.dropFirst("item-".count))
        var item = Item(id: id)
        item.apply(event, record)
        switch event {
        case .added(let title): try db.execute("insert into shelf values (?, ?, 0, null)", id, title)
        case .withdrawn: try db.execute("delete from shelf where id = ?", id)
        default:
            try db.execute(
                "update shelf set is_out = ?, borrower = ? where id = ?", item.borrower != nil, item.borrower, id)
        }
    }
}
