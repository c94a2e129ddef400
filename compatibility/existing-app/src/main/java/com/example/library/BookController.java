package com.example.library;

import java.time.LocalDate;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

@RestController
class BookController {
    private final Catalogue catalogue;

    record Loan(String bookTitle, LocalDate dueOn) {}

    BookController(Catalogue catalogue) {
        this.catalogue = catalogue;
    }

    @GetMapping("/books/{isbn}/loan")
    Loan loan(@PathVariable String isbn) {
        return new Loan(catalogue.title(isbn), LocalDate.of(2030, 3, 1));
    }
}
