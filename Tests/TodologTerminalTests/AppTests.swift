import EventStore
import Testing
import TodologTodos

@testable import TodologTerminal

struct ListTests {
    @Test func theListScreenShowsRowsCountsAndKeys() throws {
        let desk = try Desk(["Milk", "牛乳"], rows: 8)
        try desk.writeElsewhere(TodoChange(id: "Milk", priority: .high))
        try desk.type("jx")
        let expected: [String] = [
            " Todos  1 open · 1 completed                         ● test ",
            "────────────────────────────────────────────────────────────",
            "   ○ Milk                                    Priority: HIGH ",
            " ▸ ✓ 牛乳                                  Priority: NORMAL ",
            "",
            "─────────────────────────────────────────────────── 2 of 2 ─",
            " ",
            " a Add  space Uncomplete  e Edit  d Delete  ? Help",
        ]
        #expect(desk.screen == expected)
    }

    @Test func todosThatWaitToBeSyncedAreMarked() throws {
        let desk = try Desk(["Milk", "Eggs"], columns: 70)
        desk.state.reduce(.news([.outbox(.init(todoIDs: ["Eggs"], refusedCount: 2))]))
        #expect(desk.shows("2 open · 0 completed · 1 waiting ↑ · 2 refused"))
        #expect(desk.screen.filter { $0.contains("↑ Priority") }.map { $0.contains("Eggs") } == [true])
    }

    @Test func aLoadingMarkShowsBetweenRequestAndResponse() throws {
        let desk = try Desk(["Milk"])
        desk.pressWithoutAnswer([.character("x")])
        #expect(desk.shows("working") && desk.shows("○ Milk"))
        try desk.answer()
        #expect(!desk.shows("working") && desk.shows("✓ Milk"))
    }

    @Test func deletesAreUndoneLastFirst() throws {
        let desk = try Desk(["a", "b", "c"])
        try desk.type("ddu")
        #expect(desk.titles == ["b", "c"])
        try desk.type("uu")
        #expect(desk.titles == ["a", "b", "c"])
        #expect(desk.shows("Nothing was deleted"))
    }

    @Test func theSelectionStaysWithItsTodoWhenOthersWrite() throws {
        let desk = try Desk(["a", "b", "c"])
        try desk.type("j")
        try desk.writeElsewhere(TodoChange(title: "new"))
        #expect(desk.state.selectedRow?.id == "b")
        try desk.writeElsewhere(TodoChange(id: "b", deleted: true))
        #expect(desk.state.selectedRow?.id == "c")
    }

    @Test func theListScrollsToKeepTheSelectionInSight() throws {
        let desk = try Desk((1...30).map { "todo \($0)" })
        try desk.press([.pageDown])
        #expect(desk.screen[2].hasPrefix(" ▸ ○ todo 6 "))
        try desk.press([.end, .down])
        desk.state.reduce(.terminal([.resized(Size(columns: 30, rows: 7))]))
        #expect(desk.screen[3].hasPrefix(" ▸ ○ todo 30 "))
    }

    @Test func theHelpScrollsOnASmallScreen() throws {
        let desk = try Desk()
        try desk.type("?")
        #expect(desk.shows("Scroll") && !desk.shows("Back to now"))
        try desk.type(String(repeating: "j", count: 50))
        #expect(desk.shows("Back to now"))
        try desk.press([.escape])
        #expect(desk.shows("Nothing to do"))
    }

    @Test func pastedTextIsNeverTakenForCommands() throws {
        let desk = try Desk(["a"])
        try desk.press([.paste("ddq")])
        #expect(desk.titles == ["a"] && desk.state.phase == .running)
    }

    @Test func quittingWaitsForThePendingRequestUnlessRepeated() throws {
        let desk = try Desk(["a"])
        desk.pressWithoutAnswer([.character("x"), .control("c")])
        #expect(desk.state.phase == .running)
        desk.pressWithoutAnswer([.control("c")])
        #expect(desk.state.phase == .finished)
    }

    @Test func aFloodOfRowsTurnsIntoOneRequestForTheList() throws {
        let (desk, inbox) = (try Desk(["a"]), Inbox())
        let row = try #require(desk.state.selectedRow)
        for _ in 0..<3 * Inbox.limit { inbox.post(.heard(.responseTodoViewModel(.success(row)))) }
        let news = inbox.takeAll()
        #expect(news.count == Inbox.limit + 1)
        desk.state.reduce(.news(news))
        desk.state.reduce(.news(news))
        try desk.answer()
        #expect(desk.requests == [.requestTodoViewModels, .requestTodoViewModels])
        try desk.writeElsewhere(TodoChange(title: "later"))
        #expect(desk.titles == ["later", "a"])
    }

    @Test(arguments: ["", "?", "e", "a\n", "t"])
    func everyScreenFitsEverySize(keys: String) throws {
        let desk = try Desk([String(repeating: "牛🥛e\u{301}\u{1B}", count: 30), "b"])
        try desk.type(keys)
        for columns in [1, 23, 24, 25, 56, 72, 200] {
            for rows in [1, 7, 8, 40] {
                desk.state.reduce(.terminal([.resized(Size(columns: columns, rows: rows))]))
                let frame = desk.state.frame
                let cursor = frame.cursor ?? Frame.Cursor(column: 0, row: 0)
                #expect(frame.lines.allSatisfy { $0.width <= columns })
                #expect(cursor.column < columns && cursor.row < rows)
            }
        }
    }
}

struct EditorTests {
    @Test func keysTypedBeforeTheEditorOpensGoIntoIt() throws {
        let desk = try Desk(["old"])
        try desk.type("adeed\n")
        #expect(desk.titles == ["deed", "old"])
        #expect(desk.state.selectedRow?.title == "deed")
    }

    @Test func aBlankTitleIsRefusedInPlaceUntilItIsMended() throws {
        let desk = try Desk()
        try desk.press([.character("a"), .tab, .character("s"), .enter])
        #expect(desk.screen[3].contains("▸ Title") && desk.screen[4].contains("Please add a title."))
        try desk.type("T")
        #expect(!desk.shows("Please"))
        try desk.type("\n")
        #expect(desk.titles == ["T"])
    }

    @Test func savingUndoesNobodyElsesEdit() throws {
        let desk = try Desk(["a"])
        try desk.press([.enter, .tab, .tab, .character(" "), .tab, .right])
        try desk.writeElsewhere(TodoChange(id: "a", title: "theirs"))
        try desk.press([.enter])
        let todo = try #require(try desk.todo("a"))
        #expect(todo.title == "theirs" && todo.priority == .high && todo.completedAt != nil)
    }

    @Test func cancellingOrSavingNothingWritesNothing() throws {
        let desk = try Desk(["a"])
        try desk.press([.enter, .character("!"), .escape, .enter, .enter])
        let kinds: [TodoEvent.Kind] = [
            .requestTodoViewModels, .requestTodoDetailViewModel, .requestTodoDetailViewModel,
        ]
        #expect(desk.requests.map(\.kind) == kinds)
        #expect(desk.shows("▸ ○ a "))
    }

    @Test func aFailedCommitKeepsTheEditorAndDropsKeysTypedAhead() throws {
        let desk = try Desk(["a"])
        try desk.type("e!")
        desk.pressWithoutAnswer([.enter, .character("d")])
        #expect(desk.shows("Edit todo"))
        desk.state.reduce(.news([.failed(EventStoreError(.io, "the disk is full"))]))
        #expect(desk.shows("Edit todo") && desk.shows("the disk is full"))
        try desk.press([.enter])
        #expect(desk.titles == ["a!"])
    }
}

struct TimeTravelTests {
    @Test func theArrowsStepThroughThePastAndWriteNothing() throws {
        let desk = try Desk(["b", "a"])
        try desk.type("xt")
        let sent = desk.requests.count
        #expect(desk.shows("✓ b") && desk.shows("b: completed"))
        try desk.press([.left])
        #expect(desk.shows("○ b"))
        try desk.press([.left, .left, .left, .character("x")])
        #expect(desk.shows("○ a") && !desk.shows("○ b"))
        try desk.press([.left])
        #expect(desk.shows("This is the first change."))
        try desk.press([.right, .right])
        #expect(desk.shows("✓ b"))
        try desk.press([.home, .escape])
        #expect(desk.shows("1 open · 1 completed") && desk.requests.count == sent)
    }

    @Test func aTodoThatWasDeletedElsewhereComesBackFromThePast() throws {
        let desk = try Desk(["b", "a"])
        try desk.writeElsewhere(TodoChange(id: "a", deleted: true))
        try desk.type("tu")
        #expect(desk.titles == ["b", "a"])
        #expect(desk.shows("Undeleted “a”."))
    }

    @Test func anEmptyLogHasNoPast() throws {
        let desk = try Desk()
        try desk.type("t")
        #expect(desk.shows("There is no past yet."))
    }
}
