CREATE TABLE applicants (id int PRIMARY KEY, age int, salary int, grade varchar(1));
CREATE TABLE offers (id int PRIMARY KEY, credit decimal(12, 2) CHECK (credit < 200000));
CREATE TABLE queue (id int PRIMARY KEY);

-- The offer for 4 is too large for its table, and 5 has no valid salary.
INSERT INTO applicants (id, age, salary) VALUES (1, 17, 900), (2, 25, 3000), (3, 40, 100), (4, 40, 9000), (5, 40, -1);
INSERT INTO queue SELECT id FROM applicants;
