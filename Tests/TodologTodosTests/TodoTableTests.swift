import EventStore
import Testing

@testable import TodologTodos

struct TodoTableTests {
    private func table(_ writes: [(id: String, title: String)]) -> TodoTable {
        var table = TodoTable()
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
        #expect(try edited.packed().withUnsafeBytes(TodoTable.init(unpacking:)).all == edited.all)
    }
}
