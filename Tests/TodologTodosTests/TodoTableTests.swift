import EventStore
import Testing

@testable import TodologTodos

struct TodoTableTests {
    private func table(_ writes: [(id: String, title: String)], from start: TodoTable = TodoTable()) -> TodoTable {
        var table = start
        for (id, title) in writes {
            table.store(
                Todo(
                    id: id, createdAt: Timestamp(microseconds: 1), title: title, subtitle: "", priority: .normal,
                    completedAt: nil, deleted: false))
        }
        return table
    }

    @Test func aSnapshotLeavesOutTheTextThatEditsReplaced() throws {
        let edited = table([("a", "Milk"), ("b", "A loaf of brown bread"), ("a", "Tea")])
        #expect(edited.packed() == table([("a", "Tea"), ("b", "A loaf of brown bread")]).packed())
        #expect(try TodoTable(unpacking: edited.packed()).all == edited.all)
    }

    @Test func tablesFromOneSnapshotTakeTheirOwnWrites() throws {
        let first = [("a", "Milk"), ("b", "Bread")]
        let snapshot = table(first).packed()
        let (changed, untouched) = (try TodoTable(unpacking: snapshot), try TodoTable(unpacking: snapshot))
        let writes = [("c", "Tea"), ("b", "Bread"), ("a", "Oat milk"), ("c", "Green tea"), ("b", ""), ("a", "Soy")]
        for count in 0...writes.count {
            let later = Array(writes.prefix(count))
            #expect(table(later, from: changed).all == table(first + later).all)
            #expect(table(later, from: changed).packed() == table(first + later).packed())
        }
        #expect(untouched.packed() == snapshot)
    }
}
