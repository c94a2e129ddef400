package com.example.library;

import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.stereotype.Service;

@Service
@EnableCaching
class Catalogue {
    private final Books books;

    Catalogue(Books books) {
        this.books = books;
    }

    @Cacheable("titles")
    public String title(String isbn) {
        return books.findById(isbn).orElseThrow().title();
    }
}
